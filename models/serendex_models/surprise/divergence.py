"""The paper's word representations, mixture vector and divergence. paper.painless is the twin.

Texts come in blocks of equal length: `ids` has shape (words, texts).
"""

import numpy as np

from serendex_models.surprise.corpus import Floats, Ints, dot
from serendex_models.surprise.tables import SIMILARITY_ONE, Topics

MIN_IMPORTANCE = 1e-4
"""Keeps Definition 2's weights defined for words that the topic model never saw."""


class Representations:
    """The paper: equation 1 and Definitions 1 to 4."""

    def __init__(self, diffused: Floats, alphas: Ints | Floats, prior: Floats, beta: float) -> None:
        smoothed = diffused + alphas[:, None].astype(diffused.dtype) * prior
        self.totals: Floats = smoothed.sum(axis=1)
        self.static: Floats = smoothed / self.totals[:, None]
        self.importance: Floats = np.maximum(dot(self.static, np.log(self.static / prior)), MIN_IMPORTANCE)
        self.prior, self.beta = prior, beta

    @classmethod
    def of(cls, topics: Topics) -> "Representations":
        diffused = word_topic_counts(topics) @ (topics.similarity.T.astype(np.float32) / SIMILARITY_ONE)
        return cls(diffused, topics.alphas, topics.prior.astype(np.float32), topics.beta)

    def mixture(self, ids: Ints) -> Floats:
        """The unnormalised mixture vector of each text. Divided by its sum, it is Definition 2's."""
        return _weighted_sum(self.importance[ids], self.static.take(ids, axis=0))

    def in_context(self, ids: Ints) -> Floats:
        """Definition 3, up to a factor for each word."""
        static, importance = self.static.take(ids, axis=0), self.importance[ids]
        others = static * importance[..., None]
        np.subtract(others.sum(axis=0), others, out=others)
        others /= self.prior
        others += (self.beta * (importance.sum(axis=0) - importance))[..., None]
        others *= static
        return others

    def divergence(self, ids: Ints) -> Floats:
        """Definition 4."""
        return jensen_shannon(self.in_context(ids), self.importance[ids])


def word_topic_counts(topics: Topics) -> Floats:
    counts = np.zeros((len(topics.alphas), len(topics.prior)), dtype=np.float32)
    counts[np.repeat(np.arange(len(counts)), np.diff(topics.offsets)), topics.topics] = topics.counts
    return counts


def jensen_shannon(rows: Floats, weights: Floats) -> Floats:
    """Definition 1, as the mixture's entropy less the mean entropy. Neither argument need be normalised."""
    weights = weights / weights.sum(axis=0)
    totals = np.einsum("wtk->wt", rows)
    mixture = _weighted_sum(weights / totals, rows)
    entropies = np.log(totals) - dot(rows, np.log(rows)) / totals
    divergence: Floats = -dot(mixture, np.log(mixture)) - (weights * entropies).sum(axis=0)
    return divergence


def _weighted_sum(weights: Floats, rows: Floats) -> Floats:
    sums: Floats = np.einsum("wt,wtk->tk", weights, rows)
    return sums
