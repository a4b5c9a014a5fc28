"""Which of the indices behind a name takes its writes."""

from collections.abc import Mapping
from typing import Any

# ILM replaces an old index by a copy under one of these prefixes, which sort after `.ds-`.
_ARCHIVED = ("partial-", "restored-", "shrink-", "downsample-")


def write_index_last(target: str, described: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The index names in a reply to `GET /target`, oldest first, and the write index at the end."""

    def position(name: str) -> tuple[bool, bool, str]:
        alias = described[name].get("aliases", {}).get(target, {})
        return bool(alias.get("is_write_index")), not name.startswith(_ARCHIVED), name

    return sorted(described, key=position)
