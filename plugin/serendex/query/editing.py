"""Applies a change to a copy of a user's search, which is a body or an `elasticsearch.dsl` search."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from serendex.query.bodies import Body
from serendex_models.errors import InputError

Search = TypeVar("Search")


def edited(search: Search, edit: Callable[[Body], Body]) -> Search:
    """`edit` gets a deep copy of the body, and may change it in place."""
    if isinstance(search, Mapping):
        return cast(Search, _edited_body(search, edit))
    if not hasattr(search, "update_from_dict"):
        raise InputError(
            f'a search body is a dict such as {{"query": ...}} or a dsl Search, not {type(search).__name__}'
        )
    return cast(Search, _edited_dsl(search, edit))


def _edited_dsl(search: Any, edit: Callable[[Body], Body]) -> Any:
    before = search.to_dict()
    after = _edited_body(before, edit)
    clone = search.extra()
    changed = {key: value for key, value in after.items() if before.get(key) != value}
    # The dsl's extras override everything else, and it has no public way to drop one.
    for key in changed.keys() | (before.keys() - after.keys()):
        clone._extra.pop(key, None)
    return clone.update_from_dict(changed)


def _edited_body(body: Mapping[str, Any], edit: Callable[[Body], Body]) -> Body:
    copy: Body = _copy(body)
    if not isinstance(copy.get("query") or {}, Mapping):
        raise InputError('"query" must be an object such as {"match": {"title": "chips"}}')
    if clause := next((key for key in ("bool", "match", "match_all", "multi_match") if key in copy), None):
        raise InputError(f'give a whole search body; put the {clause} query inside {{"query": ...}}')
    try:
        return edit(copy)
    except (AttributeError, KeyError, StopIteration, TypeError) as error:
        raise InputError(
            f"the search body is malformed ({error!r}); send it unchanged, and the engine will say where"
        ) from error


def _copy(value: Any) -> Any:
    """As in the clients, dsl objects such as `Q(...)` become dicts."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if isinstance(value, list | tuple):
        return list(map(_copy, value))
    return {key: _copy(item) for key, item in value.items()} if isinstance(value, Mapping) else value
