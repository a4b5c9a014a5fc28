"""Rows into an index: each exactly once, or else into a file with the reason why not."""

import functools
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from more_itertools import countable

from serendex_indexer.cluster.connection import Client, Cluster, connect
from serendex_indexer.cluster.reading import refresh
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.load.conversion import STRINGS, widened
from serendex_indexer.load.encoding import Encoder, Entry
from serendex_indexer.load.ids import StoredDigests, owners_of_shared_ids, refuse_rounded_id
from serendex_indexer.load.schema import CONVERTED, Hints, Schema, choose_schema
from serendex_indexer.load.sending import Loaded, Tally, send_all
from serendex_indexer.load.survey import Column, survey
from serendex_indexer.load.target import Destination, create_target, find_target
from serendex_indexer.reindex.state.recovery import recover
from serendex_indexer.rows import Exported, Rereadable, Unreadable
from serendex_models.errors import ClusterError, InputError, SerendexError
from serendex_models.progress import bar, log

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
        InputError: A value has two readings, a spreadsheet has rounded the ids, or a parameter cannot be
            used. No row was sent.
        ClusterError: The cluster cannot be reached or takes no writes. Loading again is safe.
    """
    hints = Hints(types=types or {}, decimal=decimal, date_order=date_order, cells=cells)
    rejects = Path(rejects or f"{index}.rejected.jsonl")
    cluster, result = connect(client), Loaded()
    target = find_target(cluster, index)
    with ExitStack() as stack:
        entries = rows if isinstance(rows, Sequence | Rereadable) else _Spooled(iter(rows), stack)
        counted = countable(stack.enter_context(bar("Reading", entries, unit="rows")))
        origins: set[str | None] = set()
        columns = _survey(_checked(counted, id_field, origins), target, hints)
        if isinstance(rows, Rereadable):
            hints = replace(hints, usual_decimal=rows.usual_decimal)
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
        owners = owners_of_shared_ids(entries) if len(origins) > 1 and id_field in (None, "_id") else {}
        if owners:
            result.notes.append(
                f"documents of several indices share {len(owners):,} of the ids, such as {min(owners)!r}; "
                "those of the first index by name keep theirs, and the others get INDEX:ID"
            )
        for note in result.notes:
            log.warning("%s: %s", index, note)
        stored = StoredDigests(cluster, index) if schema.dates and not id_field else None
        encoder = Encoder(schema, id_field, is_stream=target.is_stream, owners=owners, stored=stored)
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


def _checked(entries: Iterable[Entry], id_field: str | None, origins: set[str | None]) -> Iterator[Entry]:
    """Refuses what would spoil the whole load, and adds the indices of exported rows to `origins`."""
    for entry in entries:
        if isinstance(entry, (dict, Mapping)):
            if id_field or "_id" in entry:
                refuse_rounded_id(entry, id_field or "_id")
            if isinstance(entry, Exported):
                origins.add(entry.index)
        elif not isinstance(entry, Unreadable):
            raise InputError(f"`rows` holds a {type(entry).__name__}; give a list of dicts")
        yield entry


def _survey(entries: Iterable[Entry], target: Destination, hints: Hints) -> dict[str, Column]:
    rows = (entry for entry in entries if not isinstance(entry, Unreadable))
    return survey(rows, functools.partial(_mapped_type, target, hints))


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
