"""The words of an index's documents, in memory, so that most keystrokes need no request to the cluster."""

import random
import re
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import numpy as np
from more_itertools import sample
from numpy.typing import NDArray

from serendex.query.search import count
from serendex.query.target import Target, field_names
from serendex_indexer.cluster import reading
from serendex_indexer.cluster.connection import Cluster

_MAX_CHARACTERS = 30_000_000  # Twice the demo's titles. Later documents are left to the cluster.
_CACHED_TEXTS = 50_000
_FIRST_ROWS = 128  # Words that go together at all mostly meet within this many rows.
_TRIALS = 40
_LEAST_AGREEMENT = 0.9  # Below 1, since a trial can consist of stop words.
# Only marks at which the standard analyser splits too, so each word here is whole words to the engine.
_SEPARATORS = re.compile(r'[-;/&!?"()\[\]]|,(?!\d)')

Rows = NDArray[np.uint32]


class Snapshot:
    """It can confirm that a text finds a document. It cannot deny it, since the engine may stem."""

    def __init__(self, cluster: Cluster, target: Target, wanted: Callable[[], bool]) -> None:
        """Reading ends early once the snapshot is no longer `wanted`."""
        self.taken_at = time.monotonic()
        texts: dict[str, list[str]] = defaultdict(list)
        for field, text in _read(cluster, target, wanted):
            texts[field].append(text)
        rows: dict[str, array[int]] = defaultdict(partial(array, "I"))
        searched = (text for some in texts.values() if _engine_agrees(cluster, target, some) for text in some)
        for row, text in enumerate(searched):
            for word in set(_words(text)):
                rows[word].append(row)
        self.holds = lru_cache(_CACHED_TEXTS)(partial(_holds, dict(rows)))
        """Whether one field of one document holds all the words of a text."""


def _holds(rows: dict[str, "array[int]"], text: str) -> bool:
    found = [rows.get(word, b"") for word in _words(text)]
    if not found or not all(found):
        return False
    if len(found) == 1:
        return True
    rarest, *others = (np.frombuffer(each, np.uint32) for each in sorted(found, key=len))
    return _any_shared(rarest[:_FIRST_ROWS], others) or _any_shared(rarest[_FIRST_ROWS:], others)


def _any_shared(rows: Rows, others: list[Rows]) -> bool:
    for other in others:
        rows = rows[other.take(other.searchsorted(rows), mode="clip") == rows]
    return len(rows) > 0


def _words(text: str) -> list[str]:
    return _SEPARATORS.sub(" ", text.lower()).split()


def _read(cluster: Cluster, target: Target, wanted: Callable[[], bool]) -> Iterator[tuple[str, str]]:
    room = _MAX_CHARACTERS
    for hits in reading.scroll(
        cluster, target.index, {"_source": False, "fields": field_names(target.fields)}
    ):
        for hit in hits:
            for field, values in hit.get("fields", {}).items():
                text = " ".join(value for value in values if isinstance(value, str))
                room -= len(text)
                yield field, text
        if room < 0 or not wanted():
            return


def _engine_agrees(cluster: Cluster, target: Target, texts: list[str]) -> bool:
    """False for a field that is not searched word by word: a keyword, or one with an unusual analyser."""
    several = [words for words in map(_words, sample(texts, _TRIALS)) if words]
    trials = [" ".join(random.sample(words, max(1, min(2, len(words) - 1)))) for words in several]
    return sum(map(bool, count(cluster, trials, index=target))) >= _LEAST_AGREEMENT * len(trials)
