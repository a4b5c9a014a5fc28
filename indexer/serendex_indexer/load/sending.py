"""Sending batches side by side, and accounting for every row: loaded, or in the rejects file."""

import reprlib
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.rows import json_line, jsonable
from serendex_models.errors import saving
from serendex_models.progress import bar

_IN_FLIGHT = 4  # Keeps a small node busy without filling its write queue.
_CREATED, _CONFLICT = 201, 409


@dataclass
class Loaded:
    """What `load` did.

    Attributes:
        loaded: The rows that are now in the index.
        replaced: How many of those had an id that was in the index already.
        rejected: The rows that could not be indexed.
        skipped: A bulk file's `create` actions whose id was taken, and its versions that were not newer.
        rejects: The JSON Lines file that lists them with the reasons, if there are any.
        first_reason: Why the first of them was rejected.
        types: The type of each field that `load` added to the mapping.
        notes: The warnings that it logged about the choice of types and the reading of values.
    """

    loaded: int = 0
    replaced: int = 0
    rejected: int = 0
    rejects: Path | None = None
    first_reason: str | None = None
    types: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: int = 0


@dataclass
class Batch:
    """The actions of one request with their numbered rows, and the rows that were rejected before it."""

    rows: list[tuple[int, Any]] = field(default_factory=list)
    actions: list[bulk.Action] = field(default_factory=list)
    rejected: list[tuple[int, Any, str]] = field(default_factory=list)
    content_ids: set[str] = field(default_factory=set)
    conditional: set[int] = field(default_factory=set)
    """The numbers of the rows that are meant to give way to a document in the index."""


class Tally:
    """Counts the rows of each finished batch, and writes the rejected ones to a file."""

    def __init__(self, result: Loaded, rejects: Path, stack: ExitStack, *, total: int) -> None:
        self.result = result
        self._rejects = rejects
        self._bar = stack.enter_context(bar("Loading", total=total, unit="rows"))

    def add(self, batch: Batch, verdicts: list[bulk.Verdict]) -> None:
        rejected = list(batch.rejected)
        for numbered, action, (status, error, repeated) in zip(
            batch.rows, batch.actions, verdicts, strict=True
        ):
            if status == _CONFLICT and numbered[0] in batch.conditional:
                self.result.skipped += 1
            # A data stream answers 409 to a row that it has already.
            elif error and not (status == _CONFLICT and (repeated or action.document in batch.content_ids)):
                rejected.append((*numbered, error))
            else:
                self.result.loaded += 1
                self.result.replaced += status != _CREATED and not repeated
        if rejected:
            with saving(self._rejects), self._rejects.open("ab" if self.result.rejected else "wb") as file:
                file.writelines(self._reject(*entry) for entry in sorted(rejected, key=lambda each: each[0]))
        self._bar.update(len(batch.rows) + len(batch.rejected))

    def _reject(self, number: int, document: Any, reason: str) -> bytes:
        """Counts a row as rejected, and returns its line for the file."""
        if not self.result.rejected:
            self.result.rejects, self.result.first_reason = self._rejects, reason
        self.result.rejected += 1
        try:
            return json_line({"row": number, "reason": reason, "document": jsonable(document)})
        except (TypeError, RecursionError):
            return json_line({"row": number, "reason": reason, "document": reprlib.repr(document)})


def send_all(cluster: Cluster, index: str, batches: Iterable[Batch], tally: Tally) -> None:
    sent: deque[tuple[Batch, set[str], Future[list[bulk.Verdict]]]] = deque()

    def finish_oldest() -> None:
        batch, _, verdicts = sent.popleft()
        tally.add(batch, verdicts.result())

    stop = Event()
    with ThreadPoolExecutor(_IN_FLIGHT) as pool:
        try:
            for batch in batches:
                ids = {action.document for action in batch.actions}
                # Two requests that name one document must not race.
                while len(sent) == _IN_FLIGHT or any(not ids.isdisjoint(other) for _, other, _ in sent):
                    finish_oldest()
                sent.append((batch, ids, pool.submit(bulk.send, cluster, index, batch.actions, stop=stop)))
                if not (
                    tally.result.loaded or tally.result.skipped
                ):  # The first rows decide any type that is left to the engine.
                    finish_oldest()
            while sent:
                finish_oldest()
        finally:
            stop.set()
