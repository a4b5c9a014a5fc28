"""Reading an index by batch, shard and sequence number. Every write takes the next number of its shard."""

from itertools import pairwise
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path, serialise
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.reading import Hit, random_query, refresh, search
from serendex_indexer.cluster.retries import interruption

SCAN_PART = 200_000
"""Documents of a shard that one request may have to read: seconds of work, well within a proxy's timeout."""

SHARDS_AT_ONCE = 8  # Enough to use several nodes, and far below a search or write queue's limit.

Marks = dict[int | None, int]
"""The last sequence number of each shard. None stands for all shards, where they cannot be told apart."""

_BATCH_BYTES = 4 << 20  # The low end of the engines' advice for a bulk request, to suit small heaps.
_DEFAULT_BATCH = 1000  # The engines' own.
_SIZED_DOCUMENTS = 50


def batch_size(cluster: Cluster, index: Index, rate: float | None) -> int:
    """Documents in a batch: many where they are small, few enough for the heap where they are large."""
    body = {"query": random_query(), "size": min(_SIZED_DOCUMENTS, index.largest_page)}
    sizes = [len(serialise(hit["_source"])) for hit in search(cluster, index.name, body)["hits"]["hits"]]
    fitting = _BATCH_BYTES * len(sizes) // sum(sizes) if sizes else _DEFAULT_BATCH
    # The engine throttles by pausing between batches, so a batch of a second's worth keeps the load even.
    return max(1, min(fitting, index.largest_page, int(rate or fitting)))


def scan_parts(cluster: Cluster, index: Index, *, after: int = -1) -> list[dict[str, Any]]:
    """Queries that divide the documents above a sequence number, for a scan that reads their sources."""
    if not index.has_sequence_numbers:
        return [{"match_all": {}}]
    starts = range(after, max(last_write(cluster, index), after + 1), SCAN_PART)
    return [*(between(*ends) for ends in pairwise(starts)), {"range": {"_seq_no": {"gt": starts[-1]}}}]


def last_writes(cluster: Cluster, index: Index) -> Marks:
    """Unlike `checkpoints`, this misses deletes, and needs no privilege to monitor the index."""
    refresh(cluster, index.name)
    if not index.has_sequence_numbers:
        return {None: -1}
    shards = [None] if cluster.engine.serverless else range(index.shards)
    return {shard: last_write(cluster, index, shard) for shard in shards}


def last_write(cluster: Cluster, index: Index, shard: int | None = None) -> int:
    body = {"size": 0, "track_total_hits": False, "aggs": {"last": {"max": {"field": "_seq_no"}}}}
    answer = search(cluster, index.name, body, preference=preference(index, shard))
    return -1 if (last := answer["aggregations"]["last"]["value"]) is None else int(last)


def unchanged(hits: list[Hit]) -> dict[str, Any]:
    """A query for these hits of one shard, except those that have been written since they were read."""
    ids = [hit["_id"] for hit in hits]
    if "_seq_no" not in hits[0]:
        return {"ids": {"values": ids}}
    return with_ids(ids, -1, max(hit["_seq_no"] for hit in hits))


def between(after: int, last: int) -> dict[str, Any]:
    """A query for the documents whose sequence number is above `after`, up to `last`."""
    return {"range": {"_seq_no": {"gt": after, "lte": last}}}


def both(first: dict[str, Any], costly: dict[str, Any]) -> dict[str, Any]:
    """A query for the documents that match two queries. The second may be a script with a `min_score`."""
    return {"bool": {"filter": [first], "must": [costly]}}


def with_ids(ids: list[str], after: int, last: int) -> dict[str, Any]:
    """A query for these documents, unless they have been written again since `last`."""
    return {"bool": {"filter": [{"ids": {"values": ids}}, between(after, last)]}}


def routing(key: str | None) -> dict[str, str]:
    """The part of a bulk action or a multi-get that leads to a document's shard."""
    return {"routing": key} if key else {}


def preference(index: Index, shard: int | None = None) -> str | None:
    """The `preference` of a search that must see the last refresh, on one shard or on all."""
    # With segment replication a refresh does not reach the replicas at once.
    replicas_lag = index.settings.get("index.replication.type") == "SEGMENT"
    parts = ([] if shard is None else [f"_shards:{shard}"]) + (["_primary"] if replicas_lag else [])
    return "|".join(parts) or None


def checkpoints(cluster: Cluster, index: Index, *, at_rest: bool = False) -> list[int]:
    """For each shard, a sequence number up to which every write is on every copy and cannot be undone.

    With `at_rest`, the caller knows that no write is in flight, so the very last one qualifies.
    """
    wanted = "indices.*.shards.*.seq_no,indices.*.shards.*.routing.primary"
    answer = cluster.request(
        "GET", path(index.name, "_stats", "docs"), params={"level": "shards", "filter_path": wanted}
    )
    shards = answer.get("indices", {}).get(index.name, {}).get("shards", {})
    marks = []
    for shard in range(index.shards):
        primaries = [
            copy["seq_no"]
            for copy in shards.get(str(shard), [])
            if copy["routing"]["primary"] and "seq_no" in copy
        ]
        if not primaries:
            raise interruption(
                f"shard {shard} of {index.name} has no live primary; check the cluster's health"
            )
        marks.append(max(numbers["max_seq_no" if at_rest else "global_checkpoint"] for numbers in primaries))
    return marks
