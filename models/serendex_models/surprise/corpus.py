"""Many texts as one array of word numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy import sparse

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

_BLOCK_WORDS = 8192  # small enough for the processor's cache


@dataclass(frozen=True)
class Corpus:
    """Text `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Ints
    offsets: Ints

    @classmethod
    def of_lengths(cls, ids: Ints, lengths: Ints) -> "Corpus":
        return cls(ids, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Ints:
        """The text that each word belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def matrix(self, words: int) -> "sparse.csr_array":
        """Counts of shape (texts, words)."""
        from scipy import sparse  # Scoring does not need it, and starts faster without.

        return sparse.csr_array(
            (np.ones(len(self.ids), np.float32), self.ids, self.offsets), (len(self), words)
        )

    def is_varied(self) -> NDArray[np.bool_]:
        """Whether each text has two different words."""
        firsts = self.ids[self.offsets[self.owners]]
        return np.bincount(self.owners[self.ids != firsts], minlength=len(self)) > 0

    def keep(self, mask: NDArray[np.bool_]) -> "Corpus":
        """The same texts with only the marked words."""
        places = np.flatnonzero(mask)
        return Corpus(self.ids[places], np.searchsorted(places, self.offsets))

    def spans(self, starts: Ints, lengths: Ints) -> "Corpus":
        """New texts, each a run of `ids`."""
        shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        return Corpus.of_lengths(self.ids[shifts + np.arange(len(shifts))], lengths)

    def take(self, texts: Ints) -> "Corpus":
        return self.spans(self.offsets[texts], self.lengths[texts])

    def plus(self, other: "Corpus") -> "Corpus":
        """These texts, and then the other corpus's."""
        return Corpus.of_lengths(
            np.concatenate([self.ids, other.ids]), np.concatenate([self.lengths, other.lengths])
        )

    def followed_by(self, *others: "Corpus") -> "Corpus":
        """Each text, then the text of the same number in each other corpus."""
        parts = (self, *others)
        order = np.argsort(np.concatenate([part.owners for part in parts]), kind="stable")
        ids = np.concatenate([part.ids for part in parts])
        return Corpus(ids[order], np.sum([part.offsets for part in parts], axis=0))

    def repeats(self, window: int) -> NDArray[np.bool_]:
        """Marks each word that also occurs among the `window` words before it in its text."""
        # Sorting word and place as one number brings each occurrence next to the one before.
        keys = np.sort(self.ids.astype(np.int64) << 32 | np.arange(len(self.ids)))
        near = np.flatnonzero(np.diff(keys) <= window)
        earlier, later = keys[near] & 0xFFFFFFFF, keys[near + 1] & 0xFFFFFFFF
        mask = np.zeros(len(self.ids), dtype=bool)
        mask[later[self.owners[earlier] == self.owners[later]]] = True
        return mask

    def without_repeats(self, window: int) -> "Corpus":
        return self.keep(~self.repeats(window)) if window else self

    def draw(self, weights: Floats, rng: np.random.Generator) -> Ints:
        """The place in `ids` of one word of each text, drawn by the words' weights. No text may be empty."""
        totals = np.concatenate([[0], np.cumsum(weights[self.ids], dtype=np.float64)])
        targets = rng.uniform(totals[self.offsets[:-1]], totals[self.offsets[1:]])
        return np.clip(np.searchsorted(totals, targets) - 1, self.offsets[:-1], self.offsets[1:] - 1)

    def blocks(self, shortest: int = 2) -> Iterator[tuple[Ints, Ints]]:
        """Texts of equal length: their numbers, and their words in an array of shape (words, texts)."""
        order = np.argsort(self.lengths, kind="stable")
        lengths = self.lengths[order]
        start = int(np.searchsorted(lengths, shortest))
        while start < len(order):
            length = int(lengths[start])
            stop = min(int(np.searchsorted(lengths, length + 1)), start + 1 + _BLOCK_WORDS // length)
            texts = order[start:stop]
            yield texts, self.ids[self.offsets[texts] + np.arange(length)[:, None]]
            start = stop

    def measure(self, function: Callable[[Ints], Floats], *shape: int, shortest: int = 2) -> Floats:
        """A function of blocks, applied to each text. Texts of fewer than `shortest` words get zeros."""
        results = np.zeros((len(self), *shape))
        for texts, ids in self.blocks(shortest):
            results[texts] = function(ids)
        return results


def dot(a: Floats, b: Floats) -> Floats:
    """Dot products along the last axis."""
    products: Floats = np.einsum("...k,...k->...", a, b)
    return products
