"""Ranks the terms that a description may mean, from the network's scores."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from serendex_models.terms.complete.spelling import Speller
from serendex_models.terms.complete.tokens import phrase_key
from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.predictor import LEAST_KNOWN, ConfidenceScale, Predictor
from serendex_models.terms.runtime import Floats, highest
from serendex_models.terms.stored import Contents
from serendex_models.terms.suggestion import Suggestion
from serendex_models.terms.words import singulars

CLOSE_SECOND = 0.5
"""Where the answer is blocked, another guess must have this share of its confidence."""
_LEAST_MINED = 0.05
"""By default, the best mined term must be this likely. Below it, a text is near many terms and means none."""
_SPARE_PREDICTIONS = 10
# Words with digits, after at most one other: "titan hg43", but not "4k tv".
_MODEL_NUMBER = re.compile(r"(?:[a-z]++ )?(?:[a-z]*+\d[!-~]*+ ?)++")


class Description(NamedTuple):
    """A text that the network can read."""

    corrected: str
    known: float
    """The share of it that is known words."""
    length: int
    """In characters, as it was typed."""


class Ranking(NamedTuple):
    predictions: Sequence[Suggestion] = ()
    fit: float = 0
    """The chance that any term fits."""


class TermRanker:
    """Where a method takes `guess`, it answers even if no term fits."""

    def __init__(
        self, contents: Contents, predictor: Predictor, speller: Speller, pinned: Collection[str]
    ) -> None:
        self._terms: list[str] = contents.strings["terms"]
        self._descriptions: list[str] = contents.strings["descriptions"]
        self._mined: bool = contents.settings["mined"]
        self._calibration = ConfidenceScale(**contents.settings["calibration"])
        self._predictor, self._speller, self._pinned = predictor, speller, pinned
        self.block(None)

    def block(self, is_blocked: Callable[[str], bool] | None) -> None:
        self._blocked = np.flatnonzero(list(map(is_blocked, self._terms)) if is_blocked else [])

    def read(self, text: str, *, guess: bool) -> Description | None:
        """None if the network could make nothing of the text."""
        corrected, known = self._speller.correct(text)
        if known is None or (not guess and (known < LEAST_KNOWN or self._names_nothing(corrected))):
            return None
        return Description(corrected, known, len(text))

    def rank(self, descriptions: Sequence[Description | None], top: int, *, guess: bool) -> list[Ranking]:
        """The encoder reads all of them in one go, which costs far less than one by one."""
        texts = [each.corrected for each in descriptions if each]
        scored = self._predictor.score(texts) if texts else iter(())
        return [self._ranked(each, *next(scored), top, guess) if each else Ranking() for each in descriptions]

    def _names_nothing(self, text: str) -> bool:
        """Function words describe no product, nor does a model number. A glossary may have either."""
        if not self._mined:
            return False
        key = phrase_key(text)
        return FUNCTION_WORDS.issuperset(key.split()) or bool(_MODEL_NUMBER.fullmatch(key))

    def _ranked(
        self, description: Description, scores: Floats, units: Floats, top: int, guess: bool
    ) -> Ranking:
        fit = self._calibration.fit(float(scores.max()), description.length, description.known)
        if fit < 0.5 and not guess:
            return Ranking()
        confidences = self._calibration.shares(scores + self._predictor.bias, description.length)
        confidences *= fit
        if self._mined and confidences.max() < _LEAST_MINED and not guess:
            return Ranking()
        if len(self._blocked):
            if confidences.argmax() in self._blocked and not guess:
                confidences[confidences < confidences.max() * CLOSE_SECOND] = 0
            confidences[self._blocked] = 0
        best = highest(confidences, top + _SPARE_PREDICTIONS * self._mined)
        predictions = [
            Suggestion(
                self._terms[term], confidence, self._descriptions[self._predictor.best_unit(term, units)]
            )
            for term, confidence in (self._varied(best) if self._mined else best)[:top]
        ]
        return Ranking(predictions, fit)

    def _varied(self, best: list[tuple[int, float]]) -> list[tuple[int, float]]:
        """Without the phrases that only narrow a better term, as "cream soda" does "soda"."""
        kept: list[tuple[int, float]] = []
        seen: list[set[str]] = []
        for term, confidence in best:
            words = set(singulars(self._terms[term]))
            if self._terms[term] in self._pinned or not any(other < words for other in seen):
                kept.append((term, confidence))
                seen.append(words)
        return kept
