"""From a text's words to its score. clash.painless and annotate.painless are the twins.

Texts come in blocks of equal length: `ids` has shape (words, texts), with at least two words.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from serendex_models.surprise.corpus import Floats, Ints, dot
from serendex_models.surprise.divergence import Representations
from serendex_models.surprise.integer_map import IntegerMap
from serendex_models.surprise.tables import (
    BIAS_ONE,
    LEVELS,
    PAIR_ONE,
    SIGNALS,
    VECTOR_ONE,
    Calibration,
    ClashTables,
    LinearSvm,
    Topics,
)

DIVERGENCE_RAMP = 0.3
"""The divergence fades in over this range of the cut, so that the score has no step."""

_WIDE_ROW = 256  # from here on, adding rows one by one beats numpy's cumsum


class Contrast(NamedTuple):
    """How the words of each text sit together."""

    cuts: Floats  # per gap: how far the words before it are from the words after it
    links: Floats  # per gap: how well the second word follows the first
    oddness: Floats  # per word: how little it belongs with the others
    scatter: Floats  # per text: the logarithm of how many unrelated things it names


class Signals:
    """What the default method measures. Norms have 1 added under the root, so vague words decide little."""

    def __init__(self, tables: ClashTables, paper: Representations) -> None:
        self.tables, self._paper = tables, paper
        self.vectors = tables.vectors.astype(np.float32) / VECTOR_ONE
        self.squares = dot(self.vectors, self.vectors)
        self.gains = tables.gains.astype(np.float32) / LEVELS
        self._leads = tables.leads.astype(np.float32) / LEVELS
        self._follows = tables.follows.astype(np.float32) / LEVELS
        self._biases = tables.biases.astype(np.float32) / BIAS_ONE
        self.anchors = tables.anchors.astype(np.float32)
        self._playfulness = tables.playfulness.astype(np.float32) / BIAS_ONE
        self._pairs = IntegerMap(tables.pair_keys, tables.pair_levels)

    def blended(self, ids: Ints) -> tuple[Floats, Floats, Floats]:
        """How strongly each text splits in two, holds an odd word, and is stuffed with keywords."""
        split, flattened, odd, stuffed = self.tables.blend @ self.measure(ids).T
        return np.minimum(split, flattened), odd, stuffed

    def measure(self, ids: Ints) -> Floats:
        """Signals of shape (texts, len(SIGNALS))."""
        contrast = self.contrast(ids)
        cut = contrast.cuts.max(axis=0)
        # The divergence is the costliest signal, and only serves to confirm a high cut in a title.
        divergence = np.clip((cut - self.tables.divergence_from) / DIVERGENCE_RAMP, 0, 1)
        divergence *= len(ids) <= self.tables.title_words
        if len(split := np.flatnonzero(divergence)):
            divergence[split] *= self._paper.divergence(ids[:, split])
        signals = {
            "divergence": divergence,
            "cut": cut,
            "odd word": np.log(np.exp(contrast.oddness).mean(axis=0)),
            "scatter": contrast.scatter,
            "flow": contrast.links.mean(axis=0),
            "length": np.log(len(ids)),
            "playfulness": self._playfulness.take(ids).sum(axis=0) / (len(ids) + 1) ** self.tables.dilution,
            "second thing": np.minimum(self.second_gain(ids) - self.tables.thing_gain, 0),
            "constant": 1,
        }
        table = np.empty((len(SIGNALS), ids.shape[1]))
        for row, name in enumerate(SIGNALS):
            table[row] = signals[name]
        return table.T

    def contrast(self, ids: Ints) -> Contrast:
        vectors, squares = self.vectors.take(ids, axis=0), self.squares.take(ids)
        whole = vectors.sum(axis=0)
        word_whole = dot(vectors, whole)
        left = _running_sums(vectors[:-1])
        whole_square, left_square = dot(whole, whole), dot(left, left)
        left_whole = _running_sums(word_whole[:-1].copy())
        masses = _running_sums(np.sqrt(squares))
        share = masses[:-1] / (masses[-1] + 1e-3)
        links = dot(self._leads.take(ids[:-1], axis=0), self._follows.take(ids[1:], axis=0))
        return Contrast(
            cuts=(1 - _cosine_with_rest(left_square, left_whole, whole_square)) * 4 * share * (1 - share),
            links=links,
            oddness=self._oddness(ids, _cosine_with_rest(squares, word_whole, whole_square), links),
            scatter=np.log((masses[-1] ** 2 + 1) / (whole_square + 1)),
        )

    def second_gain(self, ids: Ints) -> Floats:
        """Each text's second highest gain. It takes two things to clash."""
        gains = self.gains.take(ids)
        second: Floats = np.minimum(np.maximum.accumulate(gains[:-1], axis=0), gains[1:]).max(axis=0)
        return second

    def together(self, first: Ints, second: Ints) -> Floats:
        """A logarithm of how many training texts hold both words; 0 for fewer than two texts."""
        keys = np.maximum(first, second) * len(self.gains) + np.minimum(first, second)
        return self._pairs.get(keys).astype(np.float32) / PAIR_ONE

    def _oddness(self, ids: Ints, fits: Floats, links: Floats) -> Floats:
        # A word at either end has its one link twice.
        before, after = np.concatenate([links[:1], links]), np.concatenate([links, links[-1:]])
        fit, better, worse, company, constant = self.tables.odd_weights.tolist()
        evidence = fit * fits + better * np.maximum(before, after) + worse * np.minimum(before, after)
        evidence += company * self._company(ids) + constant
        oddness: Floats = self._biases.take(ids) + self.gains.take(ids) * evidence
        return oddness

    def _company(self, ids: Ints) -> Floats:
        """Per word: how often it occurs with the words near it, as a mean weighted by their anchors."""
        anchors = self.anchors.take(ids)
        sums, weights = np.zeros_like(anchors), np.zeros_like(anchors)
        reach = self.tables.reach if len(ids) <= self.tables.title_words else 1
        for gap in range(1, min(len(ids), reach + 1)):
            together = self.together(ids[:-gap], ids[gap:])
            for these, those in ((slice(-gap), slice(gap, None)), (slice(gap, None), slice(-gap))):
                sums[these] += together * anchors[those]
                weights[these] += anchors[those]
        return sums / np.maximum(weights, 1)


class Scorer:
    """The raw score, by whichever method the tables hold."""

    def __init__(
        self, topics: Topics, clash: ClashTables | None = None, svm: LinearSvm | None = None
    ) -> None:
        self.paper = Representations.of(topics)
        self.signals = Signals(clash, self.paper) if clash else None
        self.svm = svm

    def raw(self, ids: Ints) -> Floats:
        if self.svm:
            return self.paper.mixture(ids) @ self.svm.weights + self.svm.intercept
        if not self.signals:
            return self.paper.divergence(ids)
        split, odd, stuffed = self.signals.blended(ids)
        raw: Floats = np.logaddexp(split, odd) - np.logaddexp(0, stuffed)
        return raw


def standardise(calibration: Calibration, raw: Floats, lengths: Ints) -> Floats:
    """How far each raw score is above that of a usual training text of its length."""
    centres = np.interp(lengths, calibration.lengths, calibration.centres)
    return (raw - centres) / np.interp(lengths, calibration.lengths, calibration.scales)


def calibrate(calibration: Calibration, raw: Floats, lengths: Ints, trained_on: NDArray[np.bool_]) -> Floats:
    """The score from 0 to 1."""
    standard = standardise(calibration, raw, lengths)
    standard = np.where(trained_on, standard, (standard - calibration.new_shift) / calibration.new_scale)
    return np.interp(standard, calibration.knots, calibration.shares)


def _cosine_with_rest(part_square: Floats, part_whole: Floats, whole_square: Floats) -> Floats:
    rest_square = np.maximum(whole_square - 2 * part_whole + part_square, 0)
    cosine: Floats = (part_whole - part_square) / np.sqrt((part_square + 1) * (rest_square + 1))
    return cosine


def _running_sums(rows: Floats) -> Floats:
    """Cumulative sums along the first axis, in place."""
    if rows[0].size < _WIDE_ROW:
        return np.cumsum(rows, axis=0, out=rows)
    for row in range(1, len(rows)):
        rows[row] += rows[row - 1]
    return rows
