"""Runs a stored network: from a text to a score for every term, and from scores to confidences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from serendex_models.terms import format_1, stored
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.features import NounFeatures, WordFeatures
from serendex_models.terms.runtime import Floats, Ints, session
from serendex_models.terms.words import singular, stem

LEAST_KNOWN = 1 / 3
"""No term fits a text of which a smaller share is known words."""
_LEAST_FIT = 1e-4


class Predictor:
    def __init__(self, contents: stored.Contents, *, is_format_1: bool = False) -> None:
        arrays, names, files = contents.arrays, contents.strings["features"], contents.files
        self.bias: Floats = arrays["bias"]
        self.first_unit: Ints = arrays["first_unit"]
        self._starts: Ints = arrays["direct_starts"].astype(np.int64)
        self._sizes = np.diff(self._starts)
        self._terms, self._weights = arrays["direct_terms"], arrays["direct_weights"]
        self._features = (
            WordFeatures(names, arrays["feature_weights"], format_1.stem if is_format_1 else stem)
            if contents.settings["method"] == "default"
            else NounFeatures(names, format_1.stem if is_format_1 else singular)
        )
        self._network = session(files[stored.NETWORK])
        self.encoder = (
            Encoder(files[stored.ENCODER], files[stored.TOKENIZER].decode())
            if stored.ENCODER in files
            else None
        )

    def score(self, texts: Sequence[str]) -> Iterator[tuple[Floats, Floats]]:
        """For each text, the score of each term before its bias, and that of each unit."""
        sentences = self.encoder.encode(texts) if self.encoder else None
        for row, text in enumerate(texts):
            features, values = self._features.vector(text)
            inputs = {"features": features, "values": values}
            if sentences is not None:
                inputs["sentence"] = sentences[row : row + 1]
            units = self._network.run(("units",), inputs)[0][0]
            scores = np.maximum.reduceat(units, self.first_unit)
            scores += self._direct(features, values)
            yield scores, units

    def best_unit(self, term: int, units: Floats) -> int:
        first, *after = self.first_unit[term : term + 2].tolist()
        return int(first + units[first : after[0] if after else None].argmax())

    def _direct(self, features: Ints, values: Floats) -> Any:
        """A sparse product. scipy's own takes longer to set up than this takes to run."""
        sizes = self._sizes[features]
        places = (self._starts[features] + sizes - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(places))
        return np.bincount(self._terms[places], self._weights[places] * values.repeat(sizes), len(self.bias))


@dataclass(frozen=True)
class ConfidenceScale:
    """Confidence is a softmax over the terms, times the chance that any term fits at all.

    Each pair holds a value for a query that is being typed and one for a whole description.
    A few words match any description less well than a sentence does, so they are held to a lower floor.
    """

    lengths: tuple[float, float] = (1, 2)
    """In characters."""
    scales: tuple[float, float] = (1, 1)
    floors: tuple[float, float] = (-1e9, -1e9)
    """The best score, prior aside, below which nothing fits."""
    softness: float = 1

    def fit(self, best: float, length: int, known: float) -> float:
        """The chance that some term fits. Below one half, the default is to say nothing.

        Unknown words leave little mark on the scores, so the share that is `known` sets a ceiling.
        """
        fit = 0.5 + 0.5 * math.tanh((best - self._at(self.floors, length)) / self.softness)
        return max(min(fit, 0.5 * known / LEAST_KNOWN), _LEAST_FIT)

    def shares(self, scores: Floats, length: int) -> Floats:
        shares: Floats = scores - scores.max()
        shares *= np.float32(self._at(self.scales, length))
        np.exp(shares, out=shares)
        shares /= shares.sum()
        return shares

    def _at(self, pair: tuple[float, float], length: int) -> float:
        short, full = self.lengths
        share = min(max(math.log(max(length, 1) / short) / math.log(full / short), 0), 1)
        return pair[0] + share * (pair[1] - pair[0])
