"""Leaving a document alone while it is being written.

A partial update reads its document and then writes it on condition that it has not changed. If a job's write
lands between the two, the writer gets 409. So a job writes only documents that have been quiet for a while.
"""

from itertools import islice
from typing import NamedTuple

from serendex_indexer.cluster.reading import Hit

ROUND_SECONDS = 1.0
"""The pause between the rounds of `watch`, and the unit of all waits. It is the default refresh interval."""

ROUNDS = 5
"""A document, or a whole shard, is quiet after so many rounds without a write."""

_PAUSE_FACTOR = 3  # A document that is written again and again waits this many times its longest pause,
_MOST_ROUNDS = 30  # up to this limit. After a longer pause its history is forgotten.
_MOST_HISTORIES = 20_000  # Of documents that no longer wait.


class _History(NamedTuple):
    written: int
    longest_pause: int


class QuietQueue:
    """The stale documents of one shard, each until it is quiet."""

    def __init__(self) -> None:
        self._round = self._shard_written = self._own_writes = 0
        self._mark = -1
        self._waiting: dict[str, Hit] = {}
        self._histories: dict[str, _History] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def begin_round(self, mark: int) -> None:
        """`mark` is the shard's last sequence number."""
        self._round += 1
        writes, self._mark = max(mark - self._mark, 0), max(mark, self._mark)
        if writes > self._own_writes:
            self._shard_written = self._round
        self._own_writes = max(self._own_writes - writes, 0)
        idle = (name for name in self._histories if name not in self._waiting)
        for name in list(islice(idle, max(len(self._histories) - len(self) - _MOST_HISTORIES, 0))):
            del self._histories[name]

    def add(self, hit: Hit) -> None:
        """Note a write that left its document stale."""
        name, longest = hit["_id"], 0
        if (past := self._histories.pop(name, None)) and self._round - past.written <= _MOST_ROUNDS:
            longest = max(past.longest_pause, self._round - past.written)
        self._histories[name] = _History(self._round, longest)
        self._waiting[name] = {key: value for key, value in hit.items() if key != "_source"}

    def quiet(self) -> list[Hit]:
        shard_pause = self._round - self._shard_written
        # The usual case, a lone edit, need not wait for long.
        least = 1 if shard_pause else ROUNDS

        def is_quiet(past: _History) -> bool:
            wait = min(max(_PAUSE_FACTOR * past.longest_pause, least), _MOST_ROUNDS)
            return shard_pause >= ROUNDS or self._round - past.written >= wait

        return [hit for name, hit in self._waiting.items() if is_quiet(self._histories[name])]

    def remove(self, hits: list[Hit], *, written: int) -> None:
        self._own_writes += written
        for hit in hits:
            del self._waiting[hit["_id"]]
