"""The whole suggestions that a model has ready, looked up by their start."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from serendex_models.terms.complete.index import starting_with
from serendex_models.terms.complete.tokens import phrase_key
from serendex_models.terms.runtime import Flags, highest

# A name is also found from each of its first few later words, with this share of its weight.
_FROM_INSIDE, _INNER_WORDS = 0.05, 3


class Entry(NamedTuple):
    key: str
    """What is typed."""
    text: str
    weight: float
    """In documents, or their equivalent."""
    pinned: bool = False
    """A glossary's own term."""
    name: str = ""
    """The key of `text`, where that is one of the user's own and not a mined phrase."""
    first_when_typed: bool = False


def entries_of_name(text: str, weight: float, *, pinned: bool = False) -> list[Entry]:
    """A name under its own key, and under those of its endings: "restore" finds "system restore"."""
    key = name = phrase_key(text)
    found = [Entry(key, text, weight, pinned, name, first_when_typed=pinned)]
    while len(found) <= _INNER_WORDS and (key := key.partition(" ")[2]):
        found.append(Entry(key, text, weight * _FROM_INSIDE, pinned, name))
    return found


class PrefixTable:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = sorted(entries)
        self._keys = [entry.key for entry in self.entries]
        self._weights = np.array([entry.weight for entry in self.entries], np.float64)
        self._totals: list[float] = [0, *self._weights.cumsum().tolist()]

    def starting_with(self, prefix: str) -> range:
        return starting_with(self._keys, prefix)

    def exactly(self, key: str) -> range:
        first = last = bisect_left(self._keys, key)
        while last < len(self._keys) and self._keys[last] == key:
            last += 1
        return range(first, last)

    def weight(self, rows: range) -> float:
        return self._totals[rows.stop] - self._totals[rows.start]

    def best(self, rows: range, top: int, allowed: Flags | None = None) -> list[Entry]:
        """The heaviest of these rows, among those that are `allowed`."""
        if len(rows) <= top:
            return self.entries[rows.start : rows.stop]
        weights = self._weights[rows.start : rows.stop]
        if allowed is not None:
            weights = weights * allowed[rows.start : rows.stop]
        return [self.entries[rows.start + place] for place, _ in highest(weights, top)]
