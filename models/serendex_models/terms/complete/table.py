"""The owner's own suggestions, looked up by their start: names, logged queries and a glossary's terms."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from serendex_models.terms.reading.index import starting_with
from serendex_models.terms.reading.tokens import gap_between, phrase_key
from serendex_models.terms.runtime import highest

# A name is also found from each of its first few later words, with this share of its weight.
_FROM_INSIDE, _INNER_WORDS = 0.05, 3
_LETTERS_OF_A_PIN = 3


class Entry(NamedTuple):
    key: str
    """What is typed."""
    text: str
    weight: float
    """In documents, or their equivalent."""
    pinned: bool = False
    """A glossary's own term."""
    name: str = ""
    """The key of `text`."""
    first_when_typed: bool = False

    @property
    def is_synonym(self) -> bool:
        return self.first_when_typed and self.key != self.name


def entries_of_name(text: str, weight: float, *, pinned: bool = False) -> list[Entry]:
    """A name under its own key, and under those of its endings: "restore" finds "system restore"."""
    key = name = phrase_key(text)
    found = [Entry(key, text, weight, pinned, name, first_when_typed=pinned)]
    while len(found) <= _INNER_WORDS and (key := key.partition(" ")[2]):
        found.append(Entry(key, text, weight * _FROM_INSIDE, pinned, name))
    return found


def entry_of_synonym(key: str, text: str) -> Entry:
    return Entry(key, text, 1, pinned=True, name=phrase_key(text), first_when_typed=True)


class PrefixTable:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = sorted(entries)
        self._keys = [entry.key for entry in self.entries]
        self._weights = np.array([entry.weight for entry in self.entries], np.float64)
        self._pins = np.array(
            [entry.first_when_typed and not entry.is_synonym for entry in self.entries], bool
        )

    def shares(self, key: str, documents: float, most: int, *, finished: bool) -> list[tuple[Entry, float]]:
        """The `most` heaviest entries that start with a key, each with its share beside some `documents`.

        A glossary's term outweighs the documents from its third letter. Typed in full, it or its synonym
        outweighs all else.
        """
        rows = starting_with(self._keys, key)
        if not rows:
            return []
        whole = bisect_right(self._keys, key, rows.start, rows.stop) - rows.start
        weights, pins = self._weights[rows.start : rows.stop].copy(), self._pins[rows.start : rows.stop]
        if finished:
            longer = starting_with(self._keys, key + gap_between(key[-1], key[-1]))
            weights[whole : longer.start - rows.start] = weights[longer.stop - rows.start :] = 0
        if len(key) >= _LETTERS_OF_A_PIN:
            weights[pins & (weights > 0)] += 2 * (documents + weights[~pins].sum())
        total = documents + weights.sum()
        for place in range(whole):
            weights[place] += 2 * total * self.entries[rows.start + place].first_when_typed
        total = documents + weights.sum()
        return [
            (self.entries[rows.start + place], weight / total) for place, weight in highest(weights, most)
        ]
