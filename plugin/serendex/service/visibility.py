"""Which texts find documents in the served index.

A model knows the words of all its training documents, and an alias may hide some of those. So a word from a
model is sent to a caller only once it is known to find a visible document. In doubt it is withheld.
"""

import asyncio
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from fastapi import HTTPException
from more_itertools import chunked

from serendex.query.search import count
from serendex.service.index import ServedIndex
from serendex.service.snapshot import Snapshot
from serendex.service.workers import Workers
from serendex_models.errors import ClusterError
from serendex_models.progress import log

WAIT_SECONDS = 0.5
"""How long a reply waits for the cluster. A later answer is kept for the next caller."""

_GRACE_SECONDS = 5.0  # While documents keep changing, a count is used for this long.
_QUIET_SECONDS = 5.0  # A snapshot of an index that is still being written would be outdated at once.
_REST = 20  # After a snapshot, wait this many times as long as it took, which bounds the cluster's load.
_MAX_COUNTS = 50_000
_TEXTS_PER_REQUEST = 50


class Visibility:
    def __init__(self, index: ServedIndex, workers: Workers) -> None:
        self._index = index
        self._workers = workers
        self._counts: dict[str, tuple[float, int]] = {}
        self._snapshot: Snapshot | None = None
        self._next_snapshot_at = 0.0
        self._asking: set[asyncio.Task[None]] = set()

    @property
    def in_memory(self) -> bool:
        """Whether there is a snapshot of the documents as they are now."""
        return self._current_snapshot() is not None

    def hits(self, text: str) -> int | None:
        """How many documents `text` finds, if the cluster has said so and that still holds."""
        asked_at, hits = self._counts.get(text, (0.0, None))
        recent = self._index.up and asked_at > time.monotonic() - _GRACE_SECONDS
        return hits if recent or asked_at >= self._index.changed_at else None

    def finds(self, text: str) -> bool | None:
        """Whether `text` finds a document, or None if only the cluster can tell."""
        if self._index.by_meaning and not self._index.filtered:
            return True
        if (hits := self.hits(text)) is not None:
            return hits > 0
        snapshot = self._current_snapshot()
        return True if snapshot and snapshot.holds(text) else None

    async def among(self, texts: Iterable[str], *, seconds: float = WAIT_SECONDS) -> dict[str, bool | None]:
        """`finds` for each text, after asking the cluster about those that need it."""
        known = {text: self.finds(text) for text in texts}
        unknown = [text for text, found in known.items() if found is None]
        await self.ask(unknown, seconds=seconds)
        return known | {text: self.finds(text) for text in unknown}

    async def ask(self, texts: Collection[str], *, seconds: float = WAIT_SECONDS) -> None:
        """Have the cluster count these texts. If it is away, slow or busy, they stay unknown."""
        if texts and self._index.up:
            task = asyncio.create_task(self._ask(texts))
            self._asking.add(task)  # The event loop holds its tasks only weakly.
            task.add_done_callback(self._asking.discard)
            await asyncio.wait([task], timeout=seconds)

    def check(self) -> None:
        """Take a new snapshot if the documents have changed and then come to rest."""
        index, started = self._index, time.monotonic()
        if self.in_memory or not (index.up and index.tracked and index.target):
            return
        self._snapshot = None
        if self._next_snapshot_at and started < max(
            self._next_snapshot_at, index.changed_at + _QUIET_SECONDS
        ):
            return
        try:
            self._snapshot = Snapshot(index.cluster, index.target, lambda: index.changed_at <= started)
        except Exception as error:  # The cluster can still be asked about each text.
            log.warning("The words of %s could not be read (%s)", index.name, type(error).__name__)
        took = time.monotonic() - started
        self._next_snapshot_at = started + max(
            took * (1 + _REST), _QUIET_SECONDS * (1 if self._snapshot else _REST)
        )

    def _current_snapshot(self) -> Snapshot | None:
        snapshot = self._snapshot
        return snapshot if snapshot and snapshot.taken_at >= self._index.changed_at else None

    async def _ask(self, texts: Collection[str]) -> None:
        with suppress(ClusterError, HTTPException):
            for some in chunked(texts, _TEXTS_PER_REQUEST):
                await self._count(some)

    async def _count(self, texts: list[str]) -> None:
        asked_at, target = time.monotonic(), self._index.available()
        counts = await self._workers.run(lambda: count(self._index.cluster, texts, index=target))
        if len(self._counts) > _MAX_COUNTS:
            self._counts = dict(list(self._counts.items())[_MAX_COUNTS // 2 :])
        for text, hits in zip(texts, counts, strict=True):
            self._counts.pop(text, None)  # So that the oldest counts stay at the front.
            self._counts[text] = asked_at, hits
