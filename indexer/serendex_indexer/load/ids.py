"""Document ids: from a field of the row, or from its content."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from serendex_indexer.fields import value_of
from serendex_indexer.rows import json_line

_LONGEST_ID = 512  # Bytes. One longer id fails the whole request.
_DIGEST_BYTES = 12  # Among a billion rows, two share a digest with a chance below 1e-11.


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


def digest(document: Mapping[str, Any], numbers: Iterable[str]) -> bytes:
    """The same whatever the order of fields, the empty ones, and the spelling of the `numbers` fields.

    Users' indices hold ids made from it, so a change here would double their next load.
    """
    content = {name: value for name, value in document.items() if value is not None}
    for name in numbers:
        if isinstance(value := content.get(name), float):  # A spreadsheet saves 1.50 as 1.5, and 3.00 as 3.
            content[name] = int(value) if value.is_integer() else float(value)
    return hashlib.blake2b(json_line(content, sort_keys=True), digest_size=_DIGEST_BYTES).digest()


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
