"""Suggests terms for what a user has typed so far. It needs onnxruntime, and no torch."""

import json
import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from serendex_models import folder
from serendex_models.errors import InputError
from serendex_models.terms import stored
from serendex_models.terms.complete.spelling import Speller
from serendex_models.terms.confidence import Calibration
from serendex_models.terms.runtime import Floats, on_all_cores
from serendex_models.terms.scorer import Scorer
from serendex_models.terms.words import clean, key, singular

# Where the text is the start of some terms, those get this much of the confidence.
_COMPLETING = 0.95
_LIKENESS = 0.05
_NEGLIGIBLE = 1e-3
_CHUNK = 32


class Suggestion(NamedTuple):
    term: str
    confidence: float
    """The chance that this is the term meant."""
    description: str
    """The term's description that is most like the text."""


class Suggester:
    """A terms model, wholly in memory. Many threads may share one."""

    def __init__(
        self,
        model_id: str,
        settings: Mapping[str, Any],
        summary: Mapping[str, Any],
        files: stored.Files,
    ) -> None:
        self.id, self.settings, self.summary = model_id, settings, summary
        strings = json.loads(stored.content(files[stored.STRINGS]))
        self.terms: list[str] = strings["terms"]
        self._descriptions: list[str] = strings["descriptions"]
        self._keys = [term if (name := key(term)) == term else name for term in self.terms]
        self._speller = Speller(strings["words"])
        self._scorer = Scorer(settings, strings["features"], files)
        self._calibration = Calibration(**settings["calibration"])
        self._blocked = np.array([], np.int64)

    @staticmethod
    def load(path: folder.Location, *, blocked: Iterable[str] = ()) -> "Suggester":
        manifest = folder.read(path, stored.KIND)
        suggester = Suggester(
            manifest.id,
            manifest.settings,
            manifest.summary,
            {name: Path(path) / name for name in manifest.files},
        )
        suggester.block(blocked)
        return suggester

    def block(self, terms: Iterable[str]) -> None:
        """Never suggest these terms, in any case, singular or plural. Replaces those blocked before."""
        unwanted = {_blocking_key(key(term)) for term in ([terms] if isinstance(terms, str) else terms)}
        found = (number for number, name in enumerate(self._keys) if _blocking_key(name) in unwanted)
        self._blocked = np.fromiter(found if unwanted else (), np.int64)

    def suggest(self, text: str, *, top: int = 5, min_confidence: float | None = None) -> list[Suggestion]:
        """The likeliest terms first.

        By default there are none where no term fits, and none a thousandth as likely as the first.
        A `min_confidence` takes the place of both rules, so 0 gives the best guesses
        for anything but empty input and gibberish.
        """
        if top < 1 or not 0 <= (min_confidence or 0) <= 1:
            raise InputError("top must be 1 or more, and min_confidence between 0 and 1")
        text = clean(text)
        completions, (mended, known) = self._completions(text), self._speller.mend(text)
        if known is None and completions is None:
            return []
        scores, units = self._scorer.score(mended)
        fit = 0.0 if known is None else self._calibration.fit(float(scores.max()), len(text), known)
        if min_confidence is None and fit < 0.5:
            fit = 0.0
        scores += self._scorer.bias
        confidences = self._calibration.shares(scores, len(text))
        confidences *= fit
        if completions:
            confidences *= 1 - _COMPLETING
            confidences[completions] += _COMPLETING * self._completed(text, completions, scores)
        confidences[self._blocked] = 0
        best = _highest(confidences, top)
        least = _NEGLIGIBLE * best[0][1] if min_confidence is None else min_confidence
        return [
            Suggestion(self.terms[term], confidence, self._descriptions[self._scorer.best_unit(term, units)])
            for term, confidence in best
            if confidence > 0 and confidence >= least
        ]

    def suggest_all(
        self, texts: Iterable[str], *, top: int = 5, min_confidence: float | None = None
    ) -> Iterator[list[Suggestion]]:
        """`suggest` for each of a stream of texts, on every core."""

        def work(chunk: list[str]) -> list[list[Suggestion]]:
            return [self.suggest(text, top=top, min_confidence=min_confidence) for text in chunk]

        # Without an encoder the time goes to Python, where threads would only queue for its lock.
        spread = on_all_cores if self.settings["encoder"] else map
        remaining = iter(texts)
        while some := list(islice(remaining, 64 * _CHUNK)):
            for answers in spread(work, (some[at : at + _CHUNK] for at in range(0, len(some), _CHUNK))):
                yield from answers

    def descriptions(self) -> list[tuple[int, str]]:
        """The descriptions that the model keeps, each with its term's place in `terms`."""
        return list(
            zip(self._scorer.unit_terms(len(self._descriptions)).tolist(), self._descriptions, strict=True)
        )

    def _completions(self, text: str) -> slice | None:
        """The terms that start with the text."""
        start = key(text)
        first = bisect_left(self._keys, start)
        if not start or first == len(self._keys) or not self._keys[first].startswith(start):
            return None
        return slice(first, bisect_left(self._keys, start + chr(sys.maxunicode), first))

    def _completed(self, text: str, completions: slice, scores: Floats) -> Floats:
        """Shares that add up to 1. A few letters say little of meaning, so popularity counts for most."""
        likeness = scores[completions] - scores[completions].max()
        shares: Floats = self._scorer.popularity[completions] * np.exp(_LIKENESS * likeness)
        if self._keys[completions.start] == key(text):
            shares[0] += shares.sum()
        shares /= shares.sum()
        return shares


class TrainedSuggester(Suggester):
    """What training returns: a suggester that can also be saved."""

    def __init__(self, contents: stored.Contents) -> None:
        model_id = folder.content_id(stored.KIND, contents.settings, contents.files)
        super().__init__(model_id, contents.settings, contents.summary, contents.files)
        self._files = contents.files

    def save(self, path: folder.Location) -> None:
        folder.write(path, stored.KIND, settings=self.settings, summary=self.summary, files=self._files)


def read_blocked(path: folder.Location) -> list[str]:
    """The terms in a file that has one a line."""
    try:
        return Path(path).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8; save it as that, with one blocked term a line") from None


def _blocking_key(name: str) -> str:
    return " ".join(map(singular, name.replace("-", " ").split()))


def _highest(values: Floats, count: int) -> list[tuple[int, float]]:
    places = values.argpartition(-min(count, len(values)))[-count:]
    ranked = sorted(zip((-values[places]).tolist(), places.tolist(), strict=True))
    return [(place, -value) for value, place in ranked]
