"""Suggests what to search for, as a user types. It needs onnxruntime, and no torch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import chunked

from serendex_models import folder
from serendex_models.sampling import as_texts, refuse_lone_string
from serendex_models.terms import stored
from serendex_models.terms.blocking import Blocklist, adds_offence
from serendex_models.terms.complete.table import entries_of_name
from serendex_models.terms.earlier_formats import listed_as, migrated
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.listing import Typed, allowed, listed
from serendex_models.terms.lookup import Lookup, stored_index
from serendex_models.terms.predictor import Predictor
from serendex_models.terms.ranking import Description, Ranking, TermRanker
from serendex_models.terms.reading import intent
from serendex_models.terms.reading.index import WordIndex
from serendex_models.terms.reading.language import Language
from serendex_models.terms.reading.result import Reading
from serendex_models.terms.reading.synonyms import parse_solr
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.terms.runtime import on_all_cores
from serendex_models.terms.suggestion import Suggestion, check_limits, shortlist
from serendex_models.terms.words import clean

_TERMS_OF_A_READING = 10
_SURELY_KEYWORDS, _SURELY_KEYWORDS_MID_WORD = 0.99, 0.95
"""From this chance on, the network is not asked. Most keystrokes are mid-word, and it is slow."""
_MAY_BE_KEYWORDS = 0.3
"""Below this chance, a completion needs a document with all its words."""
_DOCUMENTS_OF_A_QUERY = 5
"""A text that this many documents have is no description; nor with one, while it is mid-word or misspelt."""
_TERM_IN_FULL = 0.95
"""The chance that a whole word is the start of a glossary's term, and does not describe another."""
_TEXTS_OF_A_TASK, _TASKS_AHEAD = 128, 16
_SPARE_TERMS = 30
"""Over other documents, this many more terms are predicted, since those may lack some."""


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
        contents = migrated(stored.Contents.parse(settings, summary, files), self._format)
        network, vocabulary = contents.network, contents.vocabulary
        self.terms: list[str] = network.terms
        self._descriptions, self._trained = network.descriptions, contents.trained
        self._pinned = frozenset(vocabulary.pinned if vocabulary else self.terms)
        self._predictor = Predictor(contents, self._format)
        firsts = (self._descriptions[unit] for unit in network.first_unit.tolist())
        self._first_descriptions = dict(zip(self.terms, firsts, strict=True))
        self.ranker = TermRanker(contents, self._predictor, self._pinned)
        weighed = zip(self.terms, network.popularity.tolist(), strict=True)
        entries = (
            vocabulary.entries
            if vocabulary
            else [entry for term, weight in weighed for entry in entries_of_name(term, weight, pinned=True)]
        )
        language = Language(
            network.words, vocabulary.valid_words if vocabulary else (), listed_as(self._format)
        )
        index, uncomposed = stored_index(vocabulary, entries)
        self.lookup = Lookup(index, language, entries, (), uncomposed)
        self._blocklist = Blocklist()
        self._held_only = False

    @staticmethod
    def load(
        path: folder.Location, *, blocked: Iterable[str] = (), synonyms: Iterable[str] = ()
    ) -> "Suggester":
        """Open a saved model.

        Args:
            path: The model's folder.
            blocked: Terms never to suggest, as for `block`.
            synonyms: Lines in Solr's format: `couch, sofa` or `ps4 => playstation 4`.

        Returns:
            The model, which no longer needs its folder.

        Raises:
            ModelError: The folder holds no terms model, a damaged one, or one from a newer Serendex.
            InputError: `blocked` or `synonyms` is one string, or a line of synonyms is no rule.
        """
        refuse_lone_string(synonyms, "synonyms")
        manifest = folder.read(path, stored.KIND)
        files = {name: (Path(path) / name).read_bytes() for name in manifest.files}
        suggester = Suggester(manifest.settings, manifest.summary, files, manifest)
        suggester.block(blocked)
        if pairs := list(parse_solr(synonyms)):
            suggester.lookup = replace(suggester.lookup, synonyms=pairs)
        return suggester

    def save(self, path: folder.Location) -> None:
        """Write the model, without its blocked terms and its loaded synonyms.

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
        self.ranker.block(self._is_blocked if blocklist else None)

    def over(self, index: WordIndex) -> "Suggester":
        """The same model for other documents, such as those that a search index holds now.

        Args:
            index: Their words.

        Returns:
            A shallow copy that completes from those documents, and offers only words that they hold.
        """
        other = copy(self)
        other.lookup, other._held_only = self.lookup.over(index, composes=self.settings["mined"]), True
        return other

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
        typed = self._typed(clean(text), top, guess=min_confidence is not None)
        return None if typed.description else self._listed(typed, Ranking(), top, min_confidence)

    def read(self, text: str) -> Reading:
        """What a finished query may mean besides its own words. `search` and `rewrite` start from this.

        Args:
            text: The query.

        Returns:
            Its other spellings and its corrections and, if it is a description, the terms that it describes.
        """
        reading = self.lookup.reader.read(text)
        corrections = tuple(one for one in reading.corrections if not self._withholds(text, one.text))
        if reading.prose:
            return replace(reading, corrections=corrections)
        typed = self._typed(clean(text).rstrip() + " ", 1, guess=False)
        description = typed.description and typed.description._replace(searched=True)
        [ranking] = self._rank([description], _TERMS_OF_A_READING, guess=False)
        terms = shortlist(self._predictions(text, ranking), _TERMS_OF_A_READING, None)
        return replace(
            reading,
            corrections=corrections,
            terms=tuple(terms),
            described=typed.unnamed * ranking.described if terms else 0,
        )

    def correct(self, text: str) -> Suggestion | None:
        """Correct the spelling of a finished query, without the network.

        Args:
            text: The query.

        Returns:
            The whole text as corrected, or None if it is likeliest right as it is.
        """
        corrected = self.lookup.reader.read(text).corrected()
        return corrected if corrected and not self._withholds(text, corrected.term) else None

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
        description = self.ranker.read(clean(text).rstrip() + " ", self.lookup.reader, guess=guess)
        [ranking] = self._rank([description], top, guess=guess)
        return shortlist(self._predictions(text, ranking), top, min_confidence)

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
        """The words, terms and names that the model has for completion. It composes others as they are typed.

        Returns:
            Each with its weight, which grows with the documents and searches that have it.
        """
        index, uncomposed = self.lookup.index, self.lookup.uncomposed
        weights = (index.word_counts * index.prior**2 * index.shown).tolist()
        words = zip(index.keys, index.forms, weights, strict=True)
        found = {form: weight for key, form, weight in words if weight and key not in uncomposed}
        for term in self.terms:
            found.setdefault(term, index.count(phrase_key(term).split()))
        return found | {entry.text: entry.weight for entry in self.lookup.entries if entry.key == entry.name}

    def was_trained_on(self, text: str) -> bool:
        """Whether a document or description was among those that the model learnt from.

        Args:
            text: The whole text, or some of a document's lines. Letter case and spacing do not count.

        Returns:
            The answer, from a checksum. A model of format 1 knows only the descriptions that it keeps.
        """
        return stored.is_among(text, self._trained)

    @property
    def encoder(self) -> Encoder | None:
        """The pretrained encoder, which knows nothing of the terms."""
        return self._predictor.encoder

    def _is_blocked(self, text: str) -> bool:
        return bool(self._blocklist) and self._blocklist.blocks(text, pinned=text in self._pinned)

    def _withholds(self, typed: str, suggestion: str, *, composed: bool = False) -> bool:
        """A `composed` one has only words that were typed or that the documents have, if not all in one."""
        if self._is_blocked(suggestion) or adds_offence(typed, suggestion):
            return True
        return self._held_only and not composed and not self.lookup.holds(suggestion)

    def _rank(self, descriptions: Sequence[Description | None], top: int, *, guess: bool) -> list[Ranking]:
        if not self._held_only:
            return self.ranker.rank(descriptions, top, guess=guess)
        return [
            one._replace(predictions=[each for each in one.predictions if self.lookup.holds(each.term)][:top])
            for one in self.ranker.rank(descriptions, top + _SPARE_TERMS, guess=guess)
        ]

    def _predictions(self, text: str, ranking: Ranking) -> list[Suggestion]:
        return [
            one for one in ranking.predictions if one.term in self._pinned or not adds_offence(text, one.term)
        ]

    def _suggest(
        self, texts: Sequence[str], top: int, min_confidence: float | None
    ) -> list[list[Suggestion]]:
        guess = min_confidence is not None
        every = [self._typed(clean(text), top, guess=guess) for text in texts]
        rankings, lists = self._rank([typed.description for typed in every], top, guess=guess), []
        for typed, ranking in zip(every, rankings, strict=True):
            if typed.description and not ranking.fit:
                [ranking] = self._rank([self._without_unfinished_word(typed.text)], top, guess=guess)
            lists.append(self._listed(typed, ranking, top, min_confidence))
        return lists

    def _listed(
        self, typed: Typed, ranking: Ranking, top: int, min_confidence: float | None
    ) -> list[Suggestion]:
        ranking = ranking._replace(predictions=self._predictions(typed.text, ranking))
        found = listed(typed, ranking, self._first_descriptions, guess=min_confidence is not None)
        return shortlist(found, top, min_confidence)

    def _typed(self, text: str, top: int, *, guess: bool) -> Typed:
        reader, keys = self.lookup.reader, phrase_key(text).split()
        found = self.lookup.completer.complete(text, top)
        matches = allowed(found, lambda one: self._withholds(text, one.text, composed=not one.is_name), top)
        in_full = bool(matches) and phrase_key(matches[0].text) == " ".join(keys)
        if not self.settings["mined"]:
            named = sum(match.chance for match in matches)
            if named > 0.5 and (in_full or len(keys[-1]) < 3 or not reader.language.knows(keys[-1])):
                return Typed(text, matches)
            return Typed(
                text, matches, self.ranker.read(text, reader, guess=guess), 1 - _TERM_IN_FULL * named
            )
        least = _DOCUMENTS_OF_A_QUERY if in_full else 1
        if matches and (len(keys) == 1 or sum(one.chance for one in matches if one.documents >= least) > 0.5):
            return Typed(text, matches)
        description = self.ranker.read(text, reader, guess=guess)
        keywords = intent.chance("keywords", description.wording) if description else 0
        matches = [match for match in matches if match.documents or keywords >= _MAY_BE_KEYWORDS]
        # The network takes the start of a word for a word, and so keywords for a description.
        mid_word = matches and not in_full and not text[-1].isspace() and reader.language.may_go_on(keys[-1])
        sure = _SURELY_KEYWORDS_MID_WORD if mid_word else _SURELY_KEYWORDS
        description = description if keywords < sure or guess else None
        return Typed(text, matches, description, 1 - keywords if mid_word else 1)

    def _without_unfinished_word(self, text: str) -> Description | None:
        """The start of a word can be another word, which would empty the list for a keystroke or two."""
        start, _, last = text.rpartition(" ")
        reader = self.lookup.reader
        return (
            self.ranker.read(start + " ", reader, guess=False)
            if last and reader.language.may_go_on(phrase_key(last))
            else None
        )
