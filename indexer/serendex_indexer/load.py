"""Rows into an index: each exactly once, or else into a file with the reason why not."""

import json
import os
import secrets
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, TextIO

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Client, Cluster, connect, path
from serendex_indexer.cluster.reading import refresh
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.reindex.state.recovery import recover
from serendex_models.errors import ClusterError, InputError, SerendexError
from serendex_models.progress import bar

Row = Mapping[str, Any]

_BATCH_ROWS = 2000
_BATCH_BYTES = 4 << 20  # Small AWS instances take 10 MiB.
_IN_FLIGHT = 4
_LONGEST_ID = 512  # bytes; one longer id fails the whole request


class Unreadable(NamedTuple):
    """Stands among the rows for one that could not be read, which is then rejected like any other."""

    reason: str
    text: str


@dataclass
class Loaded:
    """What `load` did. `replaced` counts the loaded rows whose id was in the index already."""

    loaded: int = 0
    replaced: int = 0
    rejected: int = 0
    rejects: Path | None = None


def load(
    client: Client,
    rows: Iterable[Row | Unreadable],
    *,
    index: str,
    id_field: str | None = None,
    id_prefix: str | None = None,
    rejects: str | os.PathLike[str] | None = None,
) -> Loaded:
    """Index `rows`, creating `index` if it is missing, and make them searchable.

    A row's id is its `id_field`, or else `id_prefix` (random by default) and its number, so nothing is
    duplicated when a request is sent again. Of two rows with one id the later wins. Rows that the engine
    refuses go to the JSON Lines file `rejects`, by default INDEX.rejected.jsonl.
    """
    cluster = connect(client)
    recover(cluster)
    rows = iter(rows)
    first = list(islice(rows, 1))  # An unreadable source leaves no index behind.
    verb = _prepare(cluster, index)
    encoder = _Encoder(verb, id_field, id_prefix or secrets.token_urlsafe(9))
    with ExitStack() as stack:
        tally = _Tally(Path(rejects or f"{index}.rejected.jsonl"), stack, own_ids=id_field is None)
        try:
            _send_all(cluster, index, encoder.batches(chain(first, rows)), tally)
        except SerendexError as error:
            if tally.result.loaded:
                error.args = (f"{error} (the load stopped there, with {tally.result.loaded:,} rows indexed)",)
            raise
    with_retries(lambda: refresh(cluster, index))
    return tally.result


def _prepare(cluster: Cluster, index: str) -> str:
    """Create `index` if need be, and return the bulk verb that it takes."""
    if "*" in index or "," in index:
        raise InputError(f"{index} is a pattern; name one index, alias or data stream to load into")
    found = cluster.request("GET", path(index), params={"filter_path": "*.data_stream"}, missing_ok=True)
    if found is not None:
        return "create" if found else "index"
    try:
        cluster.request("PUT", path(index))
    except ClusterError as error:
        if "creates data streams only" in str(error):
            cluster.request("PUT", path("_data_stream", index))
            return "create"
        if error.kind != "resource_already_exists_exception":
            raise
    return "index"


@dataclass
class _Batch:
    rows: list[tuple[int, Row]] = field(default_factory=list)
    actions: list[bulk.Action] = field(default_factory=list)
    unsendable: list[tuple[int, Row | str, str]] = field(default_factory=list)


@dataclass
class _Encoder:
    verb: str
    id_field: str | None
    id_prefix: str

    def batches(self, rows: Iterable[Row | Unreadable]) -> Iterator[_Batch]:
        batch, size = _Batch(), 0
        try:
            for number, row in enumerate(rows, 1):
                size += self._add(batch, number, row)
                if number % _BATCH_ROWS == 0 or size >= _BATCH_BYTES:
                    yield batch
                    batch, size = _Batch(), 0
        except InputError:  # The source broke off: the rows before are still loaded.
            yield batch
            raise
        yield batch

    def _add(self, batch: _Batch, number: int, row: Row | Unreadable) -> int:
        """Returns the bytes that it adds to the request."""
        if isinstance(row, Unreadable):
            batch.unsendable.append((number, row.text, row.reason))
            return 0
        try:
            action = self._action(number, row)
        except (TypeError, ValueError) as error:
            batch.unsendable.append((number, row, str(error)))
            return 0
        batch.rows.append((number, row))
        batch.actions.append(action)
        return len(action.lines)

    def _action(self, number: int, row: Row) -> bulk.Action:
        if self.id_field is None:
            # Ids that sort in the order of arrival are the cheapest for the engine to look up.
            return bulk.action(self.verb, f"{self.id_prefix}-{number:010}", dict(row))
        value = row.get(self.id_field)
        if isinstance(value, float) and value.is_integer():  # a spreadsheet's 7
            value = int(value)
        if value is None or value != value or not str(value).strip():
            raise ValueError(f"its {self.id_field} is empty, so it has no id")
        if isinstance(value, list | dict):
            raise ValueError(f"its {self.id_field} is a list or an object, which cannot be an id")
        if len(str(value).encode()) > _LONGEST_ID:
            raise ValueError(
                f"its {self.id_field} is longer than the {_LONGEST_ID} bytes that an id may have"
            )
        source = dict(row)
        if self.id_field == "_id":  # The engine refuses its own metadata inside a document.
            del source["_id"]
        return bulk.action(self.verb, str(value), source)


class _Tally:
    def __init__(self, rejects: Path, stack: ExitStack, *, own_ids: bool) -> None:
        self.result = Loaded()
        self._rejects, self._stack, self._own_ids = rejects, stack, own_ids
        self._file: TextIO | None = None
        self._bar = stack.enter_context(bar("Loading", unit="rows"))

    def add(self, batch: _Batch, verdicts: list[bulk.Verdict]) -> None:
        refused = list(batch.unsendable)
        for (number, row), (status, error, repeated) in zip(batch.rows, verdicts, strict=True):
            # A data stream answers 409 to a row that it has already.
            if error and not (status == 409 and (repeated or self._own_ids)):
                refused.append((number, row, error))
            else:
                self.result.loaded += 1
                self.result.replaced += status != 201 and not repeated
        for number, document, why in sorted(refused, key=lambda entry: entry[0]):
            self._reject({"row": number, "reason": why, "document": document})
        self._bar.update(len(batch.rows) + len(batch.unsendable))

    def _reject(self, entry: dict[str, Any]) -> None:
        if self._file is None:
            opened = self._rejects.open("w", encoding="utf-8", errors="backslashreplace")
            self._file, self.result.rejects = self._stack.enter_context(opened), self._rejects
        print(json.dumps(entry, ensure_ascii=False, default=repr), file=self._file)
        self.result.rejected += 1


def _send_all(cluster: Cluster, index: str, batches: Iterable[_Batch], tally: _Tally) -> None:
    flying: deque[tuple[_Batch, set[str], Future[list[bulk.Verdict]]]] = deque()

    def land() -> None:
        batch, _, verdicts = flying.popleft()
        tally.add(batch, verdicts.result())

    def land_all() -> None:
        while flying:
            land()

    stop = Event()
    with ThreadPoolExecutor(_IN_FLIGHT) as pool:
        try:
            for batch in batches:
                ids = {action.document for action in batch.actions}
                # Two requests that name one document must not race.
                while len(flying) == _IN_FLIGHT or any(not ids.isdisjoint(other) for _, other, _ in flying):
                    land()
                flying.append((batch, ids, pool.submit(bulk.send, cluster, index, batch.actions, stop=stop)))
                if not tally.result.loaded:  # The first rows decide how new fields are mapped.
                    land()
            land_all()
        except InputError:
            land_all()
            raise
        finally:
            stop.set()
