"""Rows into an index: each exactly once, or else into a file with the reason why not."""

import functools
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from more_itertools import constrained_batches, countable

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.cluster.reading import refresh
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.load.conversion import STRINGS, RowConverter, quoted_if_rewritten, widened
from serendex_indexer.load.ids import ContentIds, digest, id_in
from serendex_indexer.load.schema import CONVERTED, Hints, Schema, choose_schema
from serendex_indexer.load.sending import Batch, Loaded, Tally, send_all
from serendex_indexer.load.survey import Column, survey
from serendex_indexer.load.target import Destination, create_target, find_target
from serendex_indexer.reindex.state.recovery import recover
from serendex_indexer.rows import Rereadable, Unreadable, json_line
from serendex_models.errors import ClusterError, InputError, SerendexError
from serendex_models.progress import bar, log

Entry = Mapping[str, Any] | Unreadable

_BATCH_ROWS = 2000  # More are no faster on short rows.
_BATCH_BYTES = 4 << 20  # Small AWS instances take 10 MiB.
_METADATA = ("_id", "_routing")


def load(
    client: Client,
    rows: Iterable[Entry],
    *,
    index: str,
    id_field: str | None = None,
    types: Mapping[str, str] | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    cells: bool = False,
    rejects: str | os.PathLike[str] | None = None,
) -> Loaded:
    """Index rows, give new fields types that fit all of their values, and make the rows searchable.

    Args:
        client: A URL, the result of `connect`, or your own client.
        rows: Dicts. They are read twice, so anything but a list is copied to a temporary file.
        index: An index, alias or data stream. It is created if it is missing.
        id_field: The field, or dotted path, that holds each row's id. Of two rows with one id the later
            wins. By default the id is the row's `_id`, or else is derived from its content, so that loading
            the same rows again adds nothing.
        types: Types for new fields, such as `{"zip": "keyword"}`, in place of those chosen.
        decimal: The decimal mark in text, "." or ",". Needed only where the rows do not show it.
        date_order: "dmy", "mdy" or "ymd". Needed only where the rows do not show it.
        cells: Whether the values are a table's cells, as from `csv.DictReader`. If so, "9.50" in a numeric
            field is stored as a number. Otherwise text stays as it is wherever the engine reads it rightly.
        rejects: The JSON Lines file for rejected rows, by default INDEX.rejected.jsonl. A load that rejects
            nothing removes it.

    Returns:
        The counts of loaded and rejected rows, and the types that were chosen.

    Raises:
        InputError: A number or date has two readings, or a parameter cannot be used. No row was sent.
        ClusterError: The cluster cannot be reached or takes no writes. Loading again is safe.
    """
    hints = Hints(types=types or {}, decimal=decimal, date_order=date_order, cells=cells)
    rejects = Path(rejects or f"{index}.rejected.jsonl")
    cluster, result = connect(client), Loaded()
    target = find_target(cluster, index)
    with ExitStack() as stack:
        entries = rows if isinstance(rows, Sequence | Rereadable) else _Spooled(iter(rows), stack)
        counted = countable(stack.enter_context(bar("Reading", entries, unit="rows")))
        columns = _survey(counted, target, hints)
        schema = choose_schema(columns, target, hints)  # What cannot be read leaves no index behind.
        recover(cluster)
        if target.name is None:
            target = create_target(cluster, index)
            unparsed = [name for name, column in columns.items() if column.is_prose]
            if any(_mapped_type(target, hints, name) in CONVERTED for name in unparsed):
                # An index template wants these values parsed after all.
                columns = _survey(entries, target, hints)
            schema = choose_schema(columns, target, hints)
        result.types, result.notes = _add_fields(cluster, target, schema, hints), schema.notes
        for note in result.notes:
            log.warning("%s: %s", index, note)
        encoder = _Encoder("create" if target.is_stream else "index", id_field, schema)
        tally = Tally(result, rejects, stack, total=counted.items_seen)
        try:
            send_all(cluster, index, encoder.batches(entries), tally)
        except SerendexError as error:
            if result.loaded:
                error.args = (f"{error} (the load stopped there, with {result.loaded:,} rows indexed)",)
            raise
    with_retries(lambda: refresh(cluster, index))
    if not result.rejected and rejects.is_file():
        rejects.unlink()
    return result


class _Spooled:
    """Makes an iterator's rows readable again, from a temporary file that the first pass writes."""

    def __init__(self, rows: Iterator[Entry], stack: ExitStack) -> None:
        self._rows, self._count = rows, 0
        self._file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def __iter__(self) -> Iterator[Entry]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)
        for row in self._rows:
            pickle.dump(dict(row) if isinstance(row, Mapping) else row, self._file)
            self._count += 1
            yield row


def _mapped_type(target: Destination, hints: Hints, name: str) -> str | None:
    """None for a new field, and "" for one whose values are sent as they are."""
    field = {} if name.split(".")[0] in _METADATA else target.field(name)
    if name in hints.types:
        field = {"type": hints.types[name]}
    return None if field is None else field["type"] if field.get("type") in (*CONVERTED, *STRINGS) else ""


def _survey(entries: Iterable[Entry], target: Destination, hints: Hints) -> dict[str, Column]:
    def rows() -> Iterator[Mapping[str, Any]]:
        for entry in entries:
            if isinstance(entry, (dict, Mapping)):
                yield entry
            elif not isinstance(entry, Unreadable):
                raise InputError(f"`rows` holds a {type(entry).__name__}; give a list of dicts")

    return survey(rows(), functools.partial(_mapped_type, target, hints))


def _add_fields(cluster: Cluster, target: Destination, schema: Schema, hints: Hints) -> dict[str, str]:
    """Map the new fields, and return the types of those that were mapped."""
    fields = dict(schema.new_fields)
    if target.mappings.get("dynamic_templates"):
        fields = {name: field for name, field in fields.items() if name in hints.types}
        if len(fields) < len(schema.new_fields):
            schema.notes.append("the index's dynamic templates choose the types of its new fields")
    try:
        if fields:
            target.add_fields(cluster, fields)
    except ClusterError as error:
        if error.status not in (400, 403) or hints.types:
            raise
        schema.notes.append(f"the engine chooses the types of new fields, as {error}")
        fields = {}
    for name, field in schema.new_fields.items():
        if name not in fields and field["type"] == "double":
            schema.converters[name] = widened(schema.converters.get(name, lambda value: value))
    return {name: field["type"] for name, field in fields.items()}


class _Encoded(NamedTuple):
    """A numbered row with its id (or the digest for one) and its JSON, or else the reason to reject it."""

    number: int
    row: Any
    key: str | bytes = ""
    source: bytes = b""
    reason: str | None = None


class _Encoder:
    """Turns rows into batches of bulk actions."""

    def __init__(self, verb: str, id_field: str | None, schema: Schema) -> None:
        self._verb, self._id_field, self._numbers = verb, id_field, schema.numbers
        self._convert, self._content_ids = RowConverter(schema.converters), ContentIds()
        self._quote = (
            RowConverter(dict.fromkeys(schema.quoted, quoted_if_rewritten)) if schema.quoted else None
        )

    def batches(self, entries: Iterable[Entry]) -> Iterator[Batch]:
        encoded = (self._encode(number, entry) for number, entry in enumerate(entries, 1))
        return map(self._batch, constrained_batches(encoded, _BATCH_BYTES, _BATCH_ROWS, _size, strict=False))

    def _encode(self, number: int, row: Entry) -> _Encoded:
        if isinstance(row, Unreadable):
            return _Encoded(number, row.text, reason=row.reason)
        try:
            document = self._convert(row)
            # The engine refuses its own metadata inside a document.
            own_id = document.pop("_id", None)
            document.pop("_routing", None)
            id_field = self._id_field or (None if own_id is None else "_id")
            key = id_in(row, id_field) if id_field else digest(document, self._numbers)
            return _Encoded(number, row, key, json_line(self._quote(document) if self._quote else document))
        except (TypeError, ValueError, RecursionError) as error:
            return _Encoded(number, row, reason=str(error))

    def _batch(self, encoded: tuple[_Encoded, ...]) -> Batch:
        derived = self._content_ids.assign([each.key for each in encoded if isinstance(each.key, bytes)])
        batch, next_id = Batch(content_ids=set(derived)), iter(derived).__next__
        for number, row, key, source, reason in encoded:
            if reason is not None:
                batch.rejected.append((number, row, reason))
                continue
            routing = {} if row.get("_routing") is None else {"routing": str(row["_routing"])}
            batch.rows.append((number, row))
            batch.actions.append(
                bulk.action(self._verb, key if isinstance(key, str) else next_id(), source, **routing)
            )
        return batch


def _size(encoded: _Encoded) -> int:
    return len(encoded.source or str(encoded.row))
