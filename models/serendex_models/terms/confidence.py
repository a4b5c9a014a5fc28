"""From scores to confidences: a softmax over the terms, times the chance that any term fits at all."""

import math
from dataclasses import dataclass

import numpy as np

from serendex_models.terms.runtime import Floats

LEAST_KNOWN = 1 / 3
"""No term fits a text of which a smaller share is known words."""
_NEVER_NONE = 1e-4


@dataclass(frozen=True)
class Calibration:
    """Each pair holds a value for a query that is being typed and one for a whole description.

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
        return max(min(fit, 0.5 * known / LEAST_KNOWN), _NEVER_NONE)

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
