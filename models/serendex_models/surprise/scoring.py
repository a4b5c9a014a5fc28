"""All the mathematics of scoring. The ingest script is this module's twin.

Texts are scored in blocks of equal length: `ids` is words by texts, and has at least two rows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.tables import (
    BIAS_ONE,
    LEVELS,
    SIMILARITY_ONE,
    VECTOR_ONE,
    Calibration,
    Clash,
    LinearSvm,
    Topics,
)

MIN_IMPORTANCE = 1e-4
"""Keeps Definition 2's weights defined for words that the topic model never saw."""

SIGNALS = ("divergence", "cut", "odd word", "scatter", "flow", "length", "constant")

_BLOCK_WORDS = 4096  # small enough for the processor's cache


class Representations:
    """The paper: equation 1 and Definitions 1 to 4."""

    def __init__(self, diffused: Floats, alphas: Ints | Floats, prior: Floats, beta: float) -> None:
        smoothed = diffused + alphas[:, None].astype(diffused.dtype) * prior
        self.static: Floats = smoothed / smoothed.sum(axis=1, keepdims=True)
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


class Contrast(NamedTuple):
    """How the words of each text sit together."""

    cuts: Floats  # per gap: how far the words before it are from the words after it
    fits: Floats  # per word: its cosine with the sum of the others
    links: Floats  # per gap: how well the second word follows the first
    scatter: Floats  # per text: the logarithm of how many unrelated things it names

    def evidence(self) -> Floats:
        """Per word: its fit, its better link and its worse link. A word at either end has one link twice."""
        before = np.concatenate([self.links[:1], self.links])
        after = np.concatenate([self.links, self.links[-1:]])
        return np.stack([self.fits, np.maximum(before, after), np.minimum(before, after)], axis=-1)


class Vectors:
    """The default's word vectors. Each norm has 1 added under its root, so vague words decide little."""

    def __init__(self, clash: Clash) -> None:
        self.clash = clash
        self.vectors = clash.vectors.astype(np.float32) / VECTOR_ONE
        self.squares = dot(self.vectors, self.vectors)
        self._leads = clash.leads.astype(np.float32) / LEVELS
        self._follows = clash.follows.astype(np.float32) / LEVELS
        self._biases = clash.biases.astype(np.float32) / BIAS_ONE
        self._odd_weights = clash.odd_weights.astype(np.float32)

    def contrast(self, ids: Ints) -> Contrast:
        vectors, squares = self.vectors.take(ids, axis=0), self.squares[ids]
        sums = _running_sums(vectors.copy())
        left, whole = sums[:-1], sums[-1]
        whole_square, word_whole = dot(whole, whole), dot(vectors, whole)
        left_square, left_whole = dot(left, left), dot(left, whole)
        masses = _running_sums(np.sqrt(squares))
        share = masses[:-1] / (masses[-1] + 1e-3)
        return Contrast(
            cuts=(1 - _cosine_with_rest(left_square, left_whole, whole_square)) * 4 * share * (1 - share),
            fits=_cosine_with_rest(squares, word_whole, whole_square),
            links=dot(self._leads.take(ids[:-1], axis=0), self._follows.take(ids[1:], axis=0)),
            scatter=np.log((masses[-1] ** 2 + 1) / (whole_square + 1)),
        )

    def oddness(self, ids: Ints, contrast: Contrast) -> Floats:
        """Per word, the log odds that it was swapped in."""
        return self._biases[ids] + contrast.evidence() @ self._odd_weights


class Scorer:
    """The raw score, by whichever method the tables hold."""

    def __init__(self, topics: Topics, clash: Clash | None = None, taste: LinearSvm | None = None) -> None:
        self.paper = Representations.of(topics)
        self.vectors = Vectors(clash) if clash else None
        self._taste = taste

    def raw(self, ids: Ints) -> Floats:
        if self._taste:
            return self.paper.mixture(ids) @ self._taste.weights + self._taste.intercept
        if not self.vectors:
            return self.paper.divergence(ids)
        spliced, swapped, stuffed = self.vectors.clash.blend @ signals(self.paper, self.vectors, ids).T
        raw: Floats = np.logaddexp(spliced, swapped) - np.logaddexp(0, stuffed)
        return raw


def signals(paper: Representations, vectors: Vectors, ids: Ints) -> Floats:
    """Texts by SIGNALS."""
    contrast = vectors.contrast(ids)
    table = np.empty((len(SIGNALS), ids.shape[1]))
    table[0] = paper.divergence(ids)
    table[1] = contrast.cuts.max(axis=0)
    table[2] = np.log(np.exp(vectors.oddness(ids, contrast)).mean(axis=0))
    table[3] = contrast.scatter
    table[4] = contrast.links.mean(axis=0)
    table[5] = np.log(len(ids))
    table[6] = 1
    return table.T


def calibrate(calibration: Calibration, raw: Floats, lengths: Ints) -> Floats:
    """The score from 0 to 1. Fewer than two words leave nothing to judge."""
    centres = np.interp(lengths, calibration.lengths, calibration.centres)
    scales = np.interp(lengths, calibration.lengths, calibration.scales)
    return np.where(
        lengths < 2, 0, np.interp((raw - centres) / scales, calibration.knots, calibration.shares)
    )


def blocks(corpus: Corpus) -> Iterator[tuple[Ints, Ints]]:
    """The texts of two words or more, in blocks: their numbers, and their words."""
    order = np.argsort(corpus.lengths, kind="stable")
    lengths = corpus.lengths[order]
    start = int(np.searchsorted(lengths, 2))
    while start < len(order):
        length = int(lengths[start])
        stop = min(int(np.searchsorted(lengths, length + 1)), start + 1 + _BLOCK_WORDS // length)
        texts = order[start:stop]
        yield texts, corpus.ids[corpus.offsets[texts] + np.arange(length)[:, None]]
        start = stop


def each_text(corpus: Corpus, measure: Callable[[Ints], Floats], *shape: int) -> Floats:
    """`measure` of each text, in order, with zeros where there is nothing to judge."""
    results = np.zeros((len(corpus), *shape))
    for texts, ids in blocks(corpus):
        results[texts] = measure(ids)
    return results


def dot(a: Floats, b: Floats) -> Floats:
    products: Floats = np.einsum("...k,...k->...", a, b)
    return products


def _weighted_sum(weights: Floats, rows: Floats) -> Floats:
    sums: Floats = np.einsum("wt,wtk->tk", weights, rows)
    return sums


def _cosine_with_rest(part_square: Floats, part_whole: Floats, whole_square: Floats) -> Floats:
    rest_square = np.maximum(whole_square - 2 * part_whole + part_square, 0)
    cosine: Floats = (part_whole - part_square) / np.sqrt((part_square + 1) * (rest_square + 1))
    return cosine


def _running_sums(rows: Floats) -> Floats:
    """In place. numpy's cumsum walks down one column at a time, which is slow for wide rows."""
    if rows[0].size < 256:
        return np.cumsum(rows, axis=0, out=rows)
    for row in range(1, len(rows)):
        rows[row] += rows[row - 1]
    return rows
