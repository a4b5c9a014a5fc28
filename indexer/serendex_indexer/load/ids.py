"""Document ids: from a field of the row, or from its content."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.fields import value_of
from serendex_indexer.load.notation import is_rounded
from serendex_indexer.rows import Exported, json_line
from serendex_models.errors import ClusterError, InputError

_LONGEST_ID = 512  # Bytes. One longer id fails the whole request.
_DIGEST_BYTES = 12  # Among a billion rows, two share a digest with a chance below 1e-11.
_ROUNDED_FROM = 1e15  # A spreadsheet keeps 15 digits.


def id_in(row: Mapping[str, Any], field: str) -> str:
    """Raises ValueError if the field's value cannot be an id."""
    value = row[field] if field in row else value_of(row, field)
    if type(value) is float and value.is_integer():  # a spreadsheet's 7
        value = int(value)
    text = str(value)
    if value is None or value != value or not text.strip():
        raise ValueError(f"its {field} is empty, so it has no id")
    if isinstance(value, (list, dict)):
        raise ValueError(f"its {field} is a list or an object, which cannot be an id")
    if len(text.encode()) > _LONGEST_ID:
        raise ValueError(f"its {field} is longer than the {_LONGEST_ID} bytes that an id may have")
    return text


def refuse_rounded_id(row: Mapping[str, Any], field: str) -> None:
    """Rows whose ids were rounded would overwrite each other."""
    value = row[field] if field in row else value_of(row, field)
    if isinstance(value, str | float) and (
        is_rounded(str(value)) or (isinstance(value, float) and value >= _ROUNDED_FROM)
    ):
        raise InputError(
            f"{field} holds {value}, so a spreadsheet has rounded the ids; "
            "export the file again from its source, or import that column into the spreadsheet as text"
        )


def owners_of_shared_ids(rows: Iterable[Any]) -> dict[str, str]:
    """For each id that documents of several indices have, the first of those indices by name."""
    first: dict[str, str] = {}
    shared = set()
    for row in rows:
        if isinstance(row, Exported) and row.index and "_id" in row:
            key = str(row["_id"])
            if (other := first.setdefault(key, row.index)) != row.index:
                first[key] = min(other, row.index)
                shared.add(key)
    return {key: first[key] for key in shared}


def digest(document: Mapping[str, Any], numbers: Iterable[str]) -> bytes:
    """The same whatever the order of fields, the empty ones, and the spelling of the `numbers` fields.

    Users' indices hold ids made from it, so a change here would double their next load.
    """
    content = {name: value for name, value in document.items() if value is not None}
    for name in numbers:
        if isinstance(value := content.get(name), float):  # A spreadsheet saves 1.50 as 1.5, and 3.00 as 3.
            content[name] = int(value) if value.is_integer() else float(value)
    return hashlib.blake2b(json_line(content, sort_keys=True), digest_size=_DIGEST_BYTES).digest()


class StoredDigests:
    """Finds documents whose id an earlier release made, from times as they were spelt."""

    def __init__(self, cluster: Cluster, index: str) -> None:
        self._cluster, self._index = cluster, index
        self._readable, self.may_exist = True, True
        try:
            self.may_exist = bool(self._search({"match_all": {}}, 1))
        except ClusterError as error:
            if error.status != 403:
                raise
            self._readable = False

    def among(self, digests: Collection[bytes]) -> Collection[bytes]:
        """A user who may not read the index has to assume that all are there."""
        if not (digests and self._readable):
            return digests
        ids = [each.hex() for each in digests]
        return set(map(bytes.fromhex, self._search({"ids": {"values": ids}}, len(ids))))

    def _search(self, query: dict[str, Any], size: int) -> list[str]:
        body = {"query": query, "size": size, "_source": False}
        # A shard that did not answer would make its documents look new.
        target, whole = path(self._index, "_search"), {"allow_partial_search_results": "false"}
        answer = with_retries(lambda: self._cluster.request("POST", target, params=whole, body=body))
        return [hit["_id"] for hit in answer["hits"]["hits"]]


class ContentIds:
    """Gives each digest an id, and numbers its repeats. It keeps 8 bytes a row, in sorted runs."""

    def __init__(self) -> None:
        self._runs: list[Any] = []

    def assign(self, digests: Sequence[bytes]) -> list[str]:
        if not digests:
            return []
        import numpy as np  # Only loads without an id field wait for it.

        keys = np.frombuffer(b"".join([each[:8] for each in digests]), np.uint64)
        order = keys.argsort(kind="stable")
        run = keys[order]
        earlier = np.arange(len(run)) - run.searchsorted(run)
        for other in self._runs:
            earlier += other.searchsorted(run, "right") - other.searchsorted(run)
        while self._runs and len(self._runs[-1]) <= len(run):  # Merging keeps the number of runs logarithmic.
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")
        self._runs.append(run)
        repeats = earlier[order.argsort()].tolist()
        return [f"{d.hex()}-{n + 1}" if n else d.hex() for d, n in zip(digests, repeats, strict=True)]
