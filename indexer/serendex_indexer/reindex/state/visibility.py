"""Keeping a pattern such as `products*` on exactly one of the old and the new index.

Patterns skip hidden indices, so only the index in use is visible. But the swap can change only aliases at
once, and not settings. So for the swap both indices are hidden, and the one in use has a stand-in: an alias
that every pattern which matches the index matches too. (A lone `*` ignores aliases, and misses both indices
for that instant.)
"""

from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, put_settings

HIDDEN = "index.hidden"

_NAME_PART_BYTES = 120  # Two of them and the infix fit the 255 bytes that a name may have.


def stand_in(index: str) -> str:
    """The alias begins and ends with the index's name, so that `name*` and `*name` both match it."""
    start, end = index.encode()[:_NAME_PART_BYTES], index.encode()[-_NAME_PART_BYTES:]
    return (start + b"-serendex-swap-" + end).decode(errors="ignore")


def adding_stand_in(index: str) -> dict[str, Any]:
    return {"add": {"index": index, "alias": stand_in(index)}}


def is_hidden(index: Index) -> bool:
    return index.settings.get(HIDDEN) == "true"


def hide(cluster: Cluster, index: Index) -> None:
    """Only an index with a stand-in is hidden or revealed. One that the user has hidden never gets one."""
    if stand_in(index.name) in index.aliases:
        put_settings(cluster, index.name, {HIDDEN: "true"})


def reveal(cluster: Cluster, index: Index) -> None:
    if stand_in(index.name) in index.aliases:
        put_settings(cluster, index.name, {HIDDEN: None})
        cluster.request("DELETE", path(index.name, "_alias", stand_in(index.name)), missing_ok=True)
