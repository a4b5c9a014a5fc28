"""The documents in the engines' own formats: the body of a `_bulk` request, and search hits."""

from collections.abc import Iterable, Iterator
from typing import Any

from more_itertools import peekable

from serendex_indexer.rows import Unreadable

_VERBS = ("index", "create", "update", "delete")


def documents(numbered: Iterable[tuple[int, Any]]) -> Iterator[dict[str, Any] | Unreadable]:
    """A row for each document among JSON values, which come with their line numbers.

    The document of a hit or a bulk action keeps its `_id` and `_routing`. Any other object is itself a row.
    """
    values = peekable(numbered)
    for number, value in _bulk_as_hits(values) if values and _verb(values.peek()[1]) else values:
        if not isinstance(value, dict):
            reason = f'line {number}: not an object; write a row like {{"title": "..."}}'
            yield value if isinstance(value, Unreadable) else Unreadable(reason, str(value))
        elif isinstance(value.get("_source"), dict):
            metadata = {key: value[key] for key in ("_id", "_routing") if value.get(key) is not None}
            yield metadata | value["_source"]
        else:
            yield value


def _verb(value: Any) -> str | None:
    """The verb of a bulk action, or None for any other value."""
    verb = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else None
    return verb if verb in _VERBS and isinstance(value[verb], dict) else None


def _bulk_as_hits(values: "peekable[tuple[int, Any]]") -> Iterator[tuple[int, Any]]:
    for number, action in values:
        verb = _verb(action)
        has_source = verb not in (None, "delete") and values and not _verb(values.peek()[1])
        source = next(values)[1] if has_source else None
        if verb in ("index", "create") and isinstance(source, dict):
            about = action[verb]
            yield number, {"_id": about.get("_id"), "_routing": about.get("routing"), "_source": source}
        elif isinstance(source, Unreadable):
            yield number, source
        else:
            reason = (
                f"line {number}: not an index or create action with its document; send it to _bulk yourself"
            )
            yield number, Unreadable(reason, str([action, source]))
