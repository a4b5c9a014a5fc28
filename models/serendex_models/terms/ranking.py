"""Ranks the terms that a description may mean, from the network's scores."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.predictor import LEAST_KNOWN, ConfidenceScale, Predictor
from serendex_models.terms.reading import intent
from serendex_models.terms.reading.reader import Reader
from serendex_models.terms.reading.result import MOST_WORDS
from serendex_models.terms.reading.tokens import lower, phrase_key
from serendex_models.terms.runtime import Floats, highest
from serendex_models.terms.stored import Contents
from serendex_models.terms.style import Style
from serendex_models.terms.suggestion import Suggestion
from serendex_models.terms.words import singulars

CLOSE_SECOND = 0.5
"""Where the answer is blocked, another guess must have this share of its confidence."""
_SPARE_PREDICTIONS = 10
_LEAST_FIT_OF_A_SEARCH = 0.1


class Description(NamedTuple):
    """A text that the network can read."""

    corrected: str
    known: float
    """The share of it that is known words."""
    length: int
    """In characters, as it was typed."""
    wording: intent.Signals
    """Empty for a glossary, which has no documents to compare it with."""
    searched: bool = False
    """Whether the terms are for a search, which would otherwise list what its words find by chance."""


class Ranking(NamedTuple):
    predictions: Sequence[Suggestion] = ()
    fit: float = 0
    """The chance that any term fits."""
    described: float = 1
    """The chance that the text is a description, and not keywords. Only a model of documents can tell."""


class TermRanker:
    """Where a method takes `guess`, it answers even if no term fits."""

    def __init__(self, contents: Contents, predictor: Predictor, pinned: Collection[str]) -> None:
        self._terms, self._descriptions = contents.network.terms, contents.network.descriptions
        self._mined: bool = contents.settings["mined"]
        self._calibration = ConfidenceScale(**contents.settings["calibration"])
        floor = contents.settings.get("pinned_floor")
        self._pinned_scale = None if floor is None else replace(self._calibration, floors=(floor, floor))
        self.predictor, self._pinned = predictor, pinned
        self._blocked = np.array([], np.int64)
        self._style = Style(predictor.encoder) if predictor.encoder else None
        # A glossary may describe a term in function words alone, as "who are you" does.
        own = (
            () if self._mined else phrase_key(text).split() for text in self._descriptions if len(text) < 50
        )
        self._empty_words = FUNCTION_WORDS.difference(*filter(FUNCTION_WORDS.issuperset, own))

    def block(self, is_blocked: Callable[[str], bool] | None) -> None:
        self._blocked = np.flatnonzero(list(map(is_blocked, self._terms)) if is_blocked else [])

    def read(self, text: str, reader: Reader, *, guess: bool) -> Description | None:
        """None if the network could make nothing of the text."""
        corrected, known = reader.language.correct(text)
        keys = reader.keys(lower(corrected))[:MOST_WORDS]
        is_empty = FUNCTION_WORDS.issuperset(keys) and not self._empty_words.isdisjoint(keys)
        if known is None or not keys or (not guess and (known < LEAST_KNOWN or is_empty)):
            return None
        wording = intent.wording(keys, reader.index, reader.language) if self._mined else {}
        return Description(corrected, known, len(text), wording)

    def rank(self, descriptions: Sequence[Description | None], top: int, *, guess: bool) -> list[Ranking]:
        """The encoder reads all of them in one go, which costs far less than one by one."""
        texts = [each.corrected for each in descriptions if each]
        scored = self.predictor.score(texts) if texts else iter(())
        return [self._ranked(each, *next(scored), top, guess) if each else Ranking() for each in descriptions]

    def signals(self, description: Description, scores: Floats) -> intent.Signals:
        """Those of its wording, and what the network adds to them."""
        best = highest(self._shares(description, scores), _SPARE_PREDICTIONS)
        typed = set(singulars(description.corrected))
        repeated = [share for term, share in best if not typed.isdisjoint(singulars(self._terms[term]))]
        return description.wording | {
            "above_unrelated": self._calibration.above_floor(float(scores.max()), description.length),
            "best_share": math.log(best[0][1]),
            "name_overlap": sum(repeated) / sum(share for _, share in best),
            "known_share": description.known,
            **(self._style.signals(description.corrected) if self._style else {}),
        }

    def _shares(self, description: Description, scores: Floats) -> Floats:
        return self._calibration.shares(scores + self.predictor.bias, description.length)

    def _ranked(
        self, description: Description, scores: Floats, units: Floats, top: int, guess: bool
    ) -> Ranking:
        fit, described = (
            self._calibration.fit(float(scores.max()), description.length, description.known),
            1.0,
        )
        if self._mined:
            signals, suffix = self.signals(description, scores), "" if self.predictor.encoder else "_by_words"
            described = intent.chance("described" + suffix, signals)
            # The documents need not have the words in which the owner's glossary describes a term.
            first = int((scores + self.predictor.bias).argmax())
            if self._terms[first] in self._pinned:
                if self._pinned_scale:
                    fit = self._pinned_scale.fit(float(scores[first]), description.length, description.known)
            elif not guess:
                fit = intent.chance("on_topic" + suffix, signals)
        if fit < (_LEAST_FIT_OF_A_SEARCH if description.searched and self._mined else 0.5) and not guess:
            return Ranking()
        confidences = self._shares(description, scores) * np.float32(fit)
        if len(self._blocked):
            if confidences.argmax() in self._blocked and not guess:
                confidences[confidences < confidences.max() * CLOSE_SECOND] = 0
            confidences[self._blocked] = 0
        best = highest(confidences, top + _SPARE_PREDICTIONS * self._mined)
        predictions = [
            Suggestion(
                self._terms[term], confidence, self._descriptions[self.predictor.best_unit(term, units)]
            )
            for term, confidence in (self._varied(best) if self._mined else best)[:top]
        ]
        return Ranking(predictions, fit, described)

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
