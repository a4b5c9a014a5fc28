"""Rows into batches of bulk actions, each with its id."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from more_itertools import constrained_batches

from serendex_indexer.cluster import bulk
from serendex_indexer.load.conversion import RowConverter, quoted_if_rewritten
from serendex_indexer.load.ids import ContentIds, StoredDigests, digest, id_in
from serendex_indexer.load.notation import moment
from serendex_indexer.load.schema import Schema
from serendex_indexer.load.sending import Batch
from serendex_indexer.rows import Exported, Unreadable, json_line

Entry = Mapping[str, Any] | Unreadable

_BATCH_ROWS = 2000  # More are no faster on short rows.
_BATCH_BYTES = 4 << 20  # Small AWS instances take 10 MiB.


class _Encoded(NamedTuple):
    """A numbered row with its id (or the digest for one) and its JSON, or else the reason to reject it."""

    number: int
    row: Any
    key: str | bytes = ""
    source: bytes = b""
    reason: str | None = None
    as_spelt: bytes = b""
    """The digest with the row's times as they were spelt, if the index may hold the row under that."""


class Encoder:
    """`owners` gives, for an id that several indices of an export have, the index whose document keeps it."""

    def __init__(
        self,
        schema: Schema,
        id_field: str | None,
        *,
        is_stream: bool,
        owners: Mapping[str, str],
        stored: StoredDigests | None,
    ) -> None:
        self._id_field, self._numbers, self._is_stream = id_field, schema.numbers, is_stream
        self._owners, self._stored = owners, stored if stored and stored.may_exist else None
        self._convert, self._content_ids = RowConverter(schema.converters), ContentIds()
        self._moments = RowConverter(dict.fromkeys(schema.dates, moment)) if schema.dates else None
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
            source = json_line(self._quote(document) if self._quote else document)
            if id_field := self._id_field or (None if own_id is None else "_id"):
                key = id_in(row, id_field)
                if isinstance(row, Exported) and row.index and self._owners.get(key, row.index) != row.index:
                    key = id_in({"_id": f"{row.index}:{key}"}, "_id")
                return _Encoded(number, row, key, source)
            content = self._moments(document) if self._moments else document
            as_spelt = digest(document, self._numbers) if self._stored and content != document else b""
            return _Encoded(number, row, digest(content, self._numbers), source, None, as_spelt)
        except (TypeError, ValueError, RecursionError) as error:
            return _Encoded(number, row, reason=str(error))

    def _batch(self, encoded: tuple[_Encoded, ...]) -> Batch:
        kept = self._stored.among({each.as_spelt for each in encoded} - {b""}) if self._stored else ()
        keys = (each.as_spelt if each.as_spelt in kept else each.key for each in encoded)
        derived = self._content_ids.assign([key for key in keys if isinstance(key, bytes)])
        batch, next_id = Batch(content_ids=set(derived)), iter(derived).__next__
        for number, row, key, source, reason, _ in encoded:
            if reason is not None:
                batch.rejected.append((number, row, reason))
                continue
            verb = "create" if self._is_stream else "index"
            metadata = {} if row.get("_routing") is None else {"routing": str(row["_routing"])}
            if isinstance(row, Exported) and isinstance(key, str) and not self._is_stream:
                verb, metadata = row.verb, {**metadata, **row.version}
                if verb == "create" or row.version:
                    batch.conditional.add(number)
            batch.rows.append((number, row))
            batch.actions.append(
                bulk.action(verb, key if isinstance(key, str) else next_id(), source, **metadata)
            )
        return batch


def _size(encoded: _Encoded) -> int:
    return len(encoded.source or str(encoded.row))
