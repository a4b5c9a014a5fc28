"""Which texts belong together: the user's groups, and clusters for the texts that have none."""

import warnings
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq

from serendex_models.surprise.corpus import Corpus, Floats, Ints

NO_GROUP = -1
FEW_UNGROUPED = 0.02
"""So few texts without a group are pooled together, not clustered."""

_MAX_CLUSTERS = 120
_CLUSTERED_TEXTS = 30_000


class Groups:
    """Draws texts that share a group."""

    def __init__(self, numbers: Ints) -> None:
        self.numbers = numbers
        self._order = np.argsort(numbers, kind="stable")
        ordered = numbers[self._order]
        self._starts = np.searchsorted(ordered, numbers)
        self._sizes = np.searchsorted(ordered, numbers, side="right") - self._starts
        self._places = np.argsort(self._order) - self._starts

    def has_peer(self, texts: Ints) -> NDArray[np.bool_]:
        shared: NDArray[np.bool_] = (self.numbers[texts] != NO_GROUP) & (self._sizes[texts] > 1)
        return shared

    def peers(self, texts: Ints, rng: np.random.Generator) -> Ints:
        """For each text, another of its group; itself if it is alone there."""
        steps = rng.integers(1, np.maximum(self._sizes[texts], 2))
        places: Ints = self._starts[texts] + (self._places[texts] + steps) % self._sizes[texts]
        return self._order[places]

    def outsiders(self, texts: Ints, rng: np.random.Generator) -> Ints:
        """For each text, one from outside its group; any text if its group holds them all."""
        total = len(self.numbers)
        outside = np.where(self._sizes[texts] < total, total - self._sizes[texts], total)
        return self._order[(self._starts[texts] + self._sizes[texts] + rng.integers(outside)) % total]


def number_groups(names: Iterable[Hashable]) -> Ints:
    """A group of one text pools nothing, so it counts as none; so does a group that holds every text."""
    seen: dict[Hashable, int] = {}
    numbers = np.array(
        [seen.setdefault(name, len(seen)) if name else NO_GROUP for name in names], dtype=np.int64
    )
    sizes = np.bincount(numbers + 1)[numbers + 1]
    return np.where((sizes > 1) & (len(seen) > 1), numbers, NO_GROUP)


def fill_groups(numbers: Ints, corpus: Corpus, vectors: Floats, rng: np.random.Generator) -> Ints:
    """Give each text without a group a cluster, by k-means over the directions of the texts' word vectors."""
    loose = np.flatnonzero(numbers == NO_GROUP)
    points = corpus.take(loose).matrix(len(vectors)) @ vectors
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    shuffled = rng.permutation(points)[:_CLUSTERED_TEXTS]
    count = min(_MAX_CLUSTERS, 1 + int(len(loose) ** 0.5 / 2))
    with warnings.catch_warnings(action="ignore"):  # an empty cluster does no harm
        centres, _ = kmeans2(shuffled, shuffled[:count].copy(), iter=15, minit="matrix")
    filled = numbers.copy()
    filled[loose] = numbers.max() + 1 + vq(points, centres)[0]
    return filled
