"""Suggests what to search for, as a user types. It needs onnxruntime, and no torch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import chunked

from serendex_models import folder
from serendex_models.sampling import as_texts, refuse_lone_string
from serendex_models.terms import format_1, stored
from serendex_models.terms.blocking import Blocklist
from serendex_models.terms.complete.completer import Candidates, Completer
from serendex_models.terms.complete.index import WordIndex
from serendex_models.terms.complete.spelling import Speller
from serendex_models.terms.complete.table import Entry, PrefixTable, entries_of_name
from serendex_models.terms.complete.tokens import WORD, lower
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.predictor import Predictor
from serendex_models.terms.ranking import CLOSE_SECOND, Description, Ranking, TermRanker
from serendex_models.terms.runtime import on_all_cores
from serendex_models.terms.suggestion import Kind, Suggestion, check_limits, shortlist, with_confidence
from serendex_models.terms.words import clean

_REPEATS_THE_TEXT = 0.1
"""Beside predictions, the text as it was typed is worth this share of its confidence."""
_UNSUPPORTED_CORRECTION = 0.5
"""The confidence of a correction that finds no document."""
_LEFT_AS_TYPED = 0.05
"""The weight, in documents, of the chance that real words which find nothing are the ones meant."""
_TEXTS_OF_A_TASK, _TASKS_AHEAD = 128, 16


class Suggester:
    """A terms model, wholly in memory. Get one from `load` or `train_terms`. Many threads may share it.

    Attributes:
        id: A digest of the model's contents.
        terms: The terms that it can predict. Its completions are not limited to these.
        settings: How it was trained.
        summary: Counts and measurements from its training.
    """

    def __init__(
        self,
        settings: Mapping[str, Any],
        summary: Mapping[str, Any],
        files: Mapping[str, bytes],
        manifest: folder.Manifest | None = None,
    ) -> None:
        self.settings, self.summary, self._files = settings, summary, files
        self.id = manifest.id if manifest else folder.content_id(stored.KIND, settings, files)
        self._format = manifest.format if manifest else folder.FORMAT
        contents = stored.Contents.parse(settings, summary, files)
        strings = contents.strings
        self.terms: list[str] = strings["terms"]
        self._pinned = frozenset(strings.get("pinned", ()) if settings["mined"] else self.terms)
        self._descriptions: list[str] = strings["descriptions"]
        self._predictor = Predictor(contents, is_format_1=self._format == 1)
        firsts = (self._descriptions[unit] for unit in self._predictor.first_unit.tolist())
        self._first_descriptions = dict(zip(self.terms, firsts, strict=True))
        self._speller = (
            Speller(strings["words"], listed_as=format_1.listed_as)
            if self._format == 1
            else Speller(strings["words"], strings.get("valid_words", ()))
        )
        self._ranker = TermRanker(contents, self._predictor, self._speller, self._pinned)
        entries, index = _completions(contents)
        self._table = PrefixTable(entries)
        self._completer = Completer(self._table, index, self._speller)
        self._trained = (
            contents.arrays["trained"] if self._format > 1 else stored.checksums(self._descriptions)
        )
        self.block([])

    @staticmethod
    def load(path: folder.Location, *, blocked: Iterable[str] = ()) -> "Suggester":
        """Open a saved model.

        Args:
            path: The model's folder.
            blocked: Terms never to suggest, as for `block`.

        Returns:
            The model, which no longer needs its folder.

        Raises:
            ModelError: The folder holds no terms model, a damaged one, or one from a newer Serendex.
            InputError: `blocked` is one string.
        """
        manifest = folder.read(path, stored.KIND)
        files = {name: (Path(path) / name).read_bytes() for name in manifest.files}
        suggester = Suggester(manifest.settings, manifest.summary, files, manifest)
        suggester.block(blocked)
        return suggester

    def save(self, path: folder.Location) -> None:
        """Write the model, without its blocked terms.

        Args:
            path: A new or empty folder, or one with a model, which is replaced in one step.

        Raises:
            InputError: The folder holds other files.
        """
        folder.write(
            path,
            stored.KIND,
            settings=self.settings,
            summary=self.summary,
            files=self._files,
            format_version=self._format,
        )

    def block(self, terms: Iterable[str]) -> None:
        """Never suggest these terms, nor the phrases that hold them, other than a glossary's own.

        Args:
            terms: They match in any letter case, singular or plural, and replace those blocked before.

        Raises:
            InputError: `terms` is one string.
        """
        refuse_lone_string(terms, "blocked")
        self._blocklist = blocklist = Blocklist(terms)
        self._completer.block(blocklist)
        self._ranker.block(self._is_blocked if blocklist else None)

    def suggest(self, text: str, *, top: int = 5, min_confidence: float | None = None) -> list[Suggestion]:
        """Complete, correct and understand a text, and rank the three together.

        Args:
            text: What has been typed so far. A trailing space ends its last word.
            top: The most suggestions to return.
            min_confidence: The least confidence to return. By default there are no predictions where no
                term fits, and nothing far less likely than the first. A value replaces both rules, so 0
                gives the best guesses for anything but empty input and gibberish.

        Returns:
            The suggestions, likeliest first.

        Raises:
            InputError: `top` is below 1, or `min_confidence` is not between 0 and 1.
        """
        check_limits(top, min_confidence)
        return self._suggest([text], top, min_confidence)[0]

    def complete(
        self, text: str, *, top: int = 5, min_confidence: float | None = None
    ) -> list[Suggestion] | None:
        """The quick part of `suggest`, for a server that sends only the slow part to a worker.

        Args:
            text: As for `suggest`.
            top: As for `suggest`.
            min_confidence: As for `suggest`.

        Returns:
            What `suggest` returns, or None if that needs the network.

        Raises:
            InputError: As for `suggest`.
        """
        check_limits(top, min_confidence)
        text = clean(text)
        matches = self._completer.complete(text, top)
        if self._as_description(text, matches, guess=min_confidence is not None):
            return None
        return shortlist(self._completed(matches, 1, top), top, min_confidence)

    def correct(self, text: str) -> Suggestion | None:
        """Correct the spelling of a finished query, without the network.

        Args:
            text: The query.

        Returns:
            The whole text as corrected, or None if it is likeliest right as it is.
        """
        text = clean(text).strip()
        if readings := self._completer.readings(text):
            weight, corrected, reading = max(readings, key=lambda each: each[0])
            confidence = weight / (sum(each[0] for each in readings) + _LEFT_AS_TYPED * reading.doubtful)
            if reading.doubtful and confidence < 0.5:
                return None
        else:
            corrected, confidence = self._speller.correct(text + " ")[0].strip(), _UNSUPPORTED_CORRECTION
        if _letters(corrected) == _letters(text) or self._is_blocked(corrected):
            return None
        return Suggestion.of_kind("correction", corrected, confidence)

    def predict(self, text: str, *, top: int = 5, min_confidence: float | None = None) -> list[Suggestion]:
        """The terms that a finished text describes, without completions or corrections.

        Args:
            text: The description.
            top: As for `suggest`.
            min_confidence: As for `suggest`.

        Returns:
            The terms, likeliest first.

        Raises:
            InputError: As for `suggest`.
        """
        check_limits(top, min_confidence)
        guess = min_confidence is not None
        description = self._ranker.read(clean(text).rstrip() + " ", guess=guess)
        [ranking] = self._ranker.rank([description], top, guess=guess)
        return shortlist(ranking.predictions, top, min_confidence)

    def suggest_all(
        self, texts: Iterable[str], *, top: int = 5, min_confidence: float | None = None
    ) -> Iterator[list[Suggestion]]:
        """`suggest` for each of a stream of texts, on every core.

        Args:
            texts: A missing one counts as empty.
            top: As for `suggest`.
            min_confidence: As for `suggest`.

        Returns:
            Each text's suggestions, in order.

        Raises:
            InputError: As for `suggest`, or `texts` is one string.
        """
        check_limits(top, min_confidence)
        work = partial(self._suggest, top=top, min_confidence=min_confidence)
        for tasks in chunked(chunked(as_texts(texts), _TEXTS_OF_A_TASK), _TASKS_AHEAD):
            # Without an encoder the time goes to Python, where threads would only queue for its lock.
            spread = on_all_cores if self.settings["encoder"] and len(tasks) > 1 else map
            for answers in spread(work, tasks):
                yield from answers

    def descriptions(self) -> list[tuple[int, str]]:
        """The descriptions that the model keeps.

        Returns:
            Each with its term's place in `terms`.
        """
        units = np.arange(len(self._descriptions))
        terms = np.searchsorted(self._predictor.first_unit, units, side="right") - 1
        return list(zip(terms.tolist(), self._descriptions, strict=True))

    def phrases(self) -> dict[str, float]:
        """The whole suggestions that the model keeps for completion. It composes others as they are typed.

        Returns:
            Each with its weight, which grows with the documents and searches that have it.
        """
        return {
            entry.text: entry.weight for entry in sorted(self._table.entries, key=lambda entry: entry.weight)
        }

    def was_trained_on(self, text: str) -> bool:
        """Whether a document or description was among those that the model learnt from.

        Args:
            text: The whole text. Letter case and spacing do not count.

        Returns:
            The answer, from a checksum. A model of format 1 knows only the descriptions that it keeps.
        """
        checksum = stored.checksum(text)
        return bool(self._trained.take(self._trained.searchsorted(checksum), mode="clip") == checksum)

    @property
    def encoder(self) -> Encoder | None:
        """The pretrained encoder, which knows nothing of the terms."""
        return self._predictor.encoder

    def _is_blocked(self, text: str) -> bool:
        return bool(self._blocklist) and self._blocklist.blocks(text, pinned=text in self._pinned)

    def _suggest(
        self, texts: Sequence[str], top: int, min_confidence: float | None
    ) -> list[list[Suggestion]]:
        guess, texts = min_confidence is not None, list(map(clean, texts))
        matches = [self._completer.complete(text, top) for text in texts]
        descriptions = [self._as_description(*each, guess=guess) for each in zip(texts, matches, strict=True)]
        rankings = self._ranker.rank(descriptions, top, guess=guess)
        return [
            shortlist(self._merged(*each, top), top, min_confidence)
            for each in zip(texts, matches, rankings, strict=True)
        ]

    def _as_description(self, text: str, matches: Candidates, *, guess: bool) -> Description | None:
        return self._ranker.read(text, guess=guess) if matches.query_chance < 1 else None

    def _merged(self, text: str, matches: Candidates, ranking: Ranking, top: int) -> list[Suggestion]:
        """Completions and predictions in one list, weighed by the chance that the text is a query."""
        if not ranking.fit:
            return self._completed(matches, 1, top)
        described = 1 - matches.query_chance
        found = {
            one.term.lower(): one for one in self._completed(matches, 1 - described * ranking.fit, top + 1)
        }
        if (same := found.get(typed := lower(text).strip())) and same.term not in self._pinned:
            found[typed] = with_confidence(same, same.confidence * _REPEATS_THE_TEXT)
        for one in ranking.predictions:
            twin = found.get(one.term.lower())
            confidence = one.confidence * described + (twin.confidence if twin else 0)
            found[one.term.lower()] = with_confidence(twin or one, confidence)
        return sorted(found.values(), key=lambda one: -one.confidence)

    def _completed(self, matches: Candidates, share: float, top: int) -> list[Suggestion]:
        """The best matches, which between them have this `share` of the confidence."""
        found: list[Suggestion] = []
        least_correction = 0.0
        for weight, text, reading, _ in matches.ranked():
            if len(found) == top:
                break
            if self._is_blocked(text):
                least_correction = max(least_correction, weight * CLOSE_SECOND)
            elif reading.chance == 1 or weight >= least_correction:
                kind: Kind = "completion" if reading.chance == 1 else "correction"
                confidence = min(share * weight / matches.total, 1)
                found.append(
                    Suggestion.of_kind(kind, text, confidence, self._first_descriptions.get(text, ""))
                )
        return found


def _completions(contents: stored.Contents) -> tuple[Iterable[Entry], WordIndex | None]:
    strings, arrays = contents.strings, contents.arrays
    if "entries" in strings:
        index = WordIndex(strings["index_keys"], strings["index_forms"], arrays["tokens"], arrays["appeal"])
        return map(Entry._make, strings["entries"]), index
    if contents.settings["mined"]:
        return format_1.mined_completions(strings["terms"], arrays["popularity"], strings["descriptions"])
    weighed = zip(strings["terms"], arrays["popularity"].tolist(), strict=True)
    return (entry for term, weight in weighed for entry in entries_of_name(term, weight, pinned=True)), None


def _letters(text: str) -> list[str]:
    """The words with their accents, without letter case or punctuation."""
    return WORD.findall(lower(text))
