"""Dividing the listed documents that are still to be copied among the engine's tasks.

A task must copy listed documents and no others, but it cannot be limited to one shard. So a range of sequence
numbers that is listed on every shard is copied by a range query, and the rest of each shard by id.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from serendex_indexer.reindex.copy.ledger import Ledger
from serendex_indexer.reindex.shards import SHARDS_AT_ONCE, between, with_ids


class Window(NamedTuple):
    """The documents of one task."""

    query: dict[str, Any]
    size: int
    ends: dict[int, int]
    """For each shard that it covers, the sequence number up to which the shard is copied afterwards."""


def next_windows(
    ledger: Ledger, copied: Sequence[int], listed: Sequence[int], *, most: int, most_ids: int
) -> list[Window]:
    """Windows that can run at once, with up to `most` documents of a shard. Empty when all is copied."""
    shards, most_ids = range(len(copied)), min(most, most_ids)
    after = max(copied)
    last = min(ledger.end_of_first(most, shard, after, min(listed)) for shard in shards)
    size = sum(ledger.count(shard, after, last) for shard in shards)
    if size <= most_ids:
        goals = listed
    elif min(copied) < after:  # The range must start at the same number on every shard.
        goals = [after] * len(copied)
    else:
        return [Window(between(after, last), size, dict.fromkeys(shards, last))]
    behind = [shard for shard in shards if copied[shard] < goals[shard]][:SHARDS_AT_ONCE]
    return [_by_id(ledger, shard, copied[shard], goals[shard], most_ids) for shard in behind]


def _by_id(ledger: Ledger, shard: int, after: int, goal: int, most: int) -> Window:
    last = ledger.end_of_first(most, shard, after, goal)
    ids = ledger.ids(shard, after, last)
    return Window(with_ids(ids, after, last), len(ids), {shard: last})
