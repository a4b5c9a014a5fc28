"""The documents in the engines' own formats: the body of a `_bulk` request, and search hits."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from more_itertools import peekable

from serendex_indexer.rows import Exported, Unreadable

_VERBS = ("index", "create", "update", "delete")
_VERSION_TYPES = ("external", "external_gt", "external_gte")


def documents(numbered: Iterable[tuple[int, Any]]) -> Iterator[dict[str, Any] | Unreadable]:
    """A row for each document among JSON values, which come with their line numbers.

    The document of a hit or a bulk action keeps its `_id` and `_routing`. Any other object is itself a row.
    """
    values = peekable(numbered)
    for number, value in _bulk_rows(values) if values and _verb(values.peek()[1]) else values:
        if isinstance(value, Exported):
            yield value
        elif not isinstance(value, dict):
            reason = f'line {number}: not an object; write a row like {{"title": "..."}}'
            yield value if isinstance(value, Unreadable) else Unreadable(reason, str(value))
        elif isinstance(value.get("_source"), dict):
            yield _exported(value, value["_source"])
        else:
            yield value


def _exported(about: dict[str, Any], source: dict[str, Any]) -> Exported:
    metadata = {"_id": about.get("_id"), "_routing": about.get("_routing", about.get("routing"))}
    row = Exported({key: value for key, value in metadata.items() if value is not None}, **source)
    row.index = str(about.get("_index") or "") or None
    return row


def _action(number: int, verb: str, about: dict[str, Any], source: dict[str, Any]) -> Exported | Unreadable:
    row, version, kind = _exported(about, source), str(about.get("version")), about.get("version_type")
    row.verb = verb
    if (
        verb == "index"
        and kind in _VERSION_TYPES
        and re.fullmatch("[0-9]{1,19}", version)
        and int(version) < 2**63
    ):
        row.version = {"version": int(version), "version_type": kind}
    elif "if_seq_no" in about or kind in _VERSION_TYPES:
        reason = f"line {number}: the action's condition cannot be kept; send it to _bulk yourself"
        return Unreadable(reason, str([about, source]))
    return row


def _verb(value: Any) -> str | None:
    """The verb of a bulk action, or None for any other value."""
    verb = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else None
    return verb if verb in _VERBS and isinstance(value[verb], dict) else None


def _bulk_rows(values: "peekable[tuple[int, Any]]") -> Iterator[tuple[int, Any]]:
    for number, action in values:
        verb = _verb(action)
        has_source = verb not in (None, "delete") and values and not _verb(values.peek()[1])
        source = next(values)[1] if has_source else None
        if verb in ("index", "create") and isinstance(source, dict):
            yield number, _action(number, verb, action[verb], source)
        elif isinstance(source, Unreadable):
            yield number, source
        else:
            reason = (
                f"line {number}: not an index or create action with its document; send it to _bulk yourself"
            )
            yield number, Unreadable(reason, str([action, source]))
