"""Runs a stored network: from a text to a score for every term, and from scores to confidences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from serendex_models.folder import FORMAT
from serendex_models.terms import stored
from serendex_models.terms.earlier_formats import stemmer
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.features import NounFeatures, WordFeatures
from serendex_models.terms.runtime import Floats, Ints, session

LEAST_KNOWN = 1 / 3
"""No term fits a text of which a smaller share is known words."""
_LEAST_FIT, _NO_FLOOR = 1e-4, -1e9


class Predictor:
    def __init__(self, contents: stored.Contents, version: int = FORMAT) -> None:
        network, files, method = contents.network, contents.files, contents.settings["method"]
        self.bias, self.first_unit = network.bias, network.first_unit
        self._starts: Ints = network.direct_starts.astype(np.int64)
        self._sizes = np.diff(self._starts)
        self._terms, self._weights = network.direct_terms, network.direct_weights
        self._features = (
            WordFeatures(network.features, network.feature_weights, stemmer(method, version))
            if method == "default"
            else NounFeatures(network.features, stemmer(method, version))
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
    floors: tuple[float, float] = (_NO_FLOOR, _NO_FLOOR)
    """The best score, prior aside, below which nothing fits."""
    softness: float = 1

    def above_floor(self, best: float, length: int) -> float:
        """0 for the paper's networks, which have no floor."""
        return best - self._at(self.floors, length) if self.floors[1] > _NO_FLOOR else 0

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
