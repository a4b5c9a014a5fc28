"""Recognising an index whose writers set `_version` themselves (`version_type=external`).

The engine does not record that. But when it counts versions itself, a document of version n took n writes,
and each write took a sequence number. So no version exceeds its document's sequence number plus one, and the
versions of a shard add up to no more than its writes. An index that breaks either rule has external versions.

A copy keeps versions and starts its sequence numbers again, so the writes before the copy are recorded.
"""

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.reading import random_query, scroll, search
from serendex_indexer.reindex.shards import between
from serendex_indexer.reindex.state import records
from serendex_indexer.reindex.state.plan import Plan

_KIND = "versions"
_SAMPLE = 1000  # Finds external versions on 1 document in 200, 99 times in 100.
_MOST_SHARDS = 1024  # The engines' limit, and so the most shards that can have been shrunk into one.
_SHRUNK_ON = "index.routing.allocation.initial_recovery._id"
_VERSIONS_ONLY = {"stored_fields": "_none_", "version": True, "seq_no_primary_term": True}


def has_external_versions(cluster: Cluster, index: Index) -> bool:
    """True only with proof. External versions that equal the engine's own count cannot be told from it."""
    body = {
        **_VERSIONS_ONLY,
        "query": random_query(),
        "size": min(_SAMPLE, index.largest_page),
        "track_total_hits": True,
        "aggs": {"last": {"max": {"field": "_seq_no"}}},
    }
    answer = search(cluster, index.name, body)
    sample, documents = answer["hits"]["hits"], answer["hits"]["total"]["value"]
    if not sample:
        return False
    inherited = _inherited_writes(cluster, index)
    if any(hit["_version"] > hit["_seq_no"] + 1 + inherited for hit in sample):
        return True
    if cluster.engine.serverless:  # It hides the number of shards.
        return False
    last = int(answer["aggregations"]["last"]["value"])
    writes = inherited + _own_writes(index, last, documents)
    estimate = documents * sum(hit["_version"] for hit in sample) // len(sample)
    return estimate > writes and _versions_exceed(cluster, index, last, writes)


def record_copy(
    cluster: Cluster, source: Index, target: Index, *, last: int, documents: int, external: bool
) -> None:
    """Record the writes behind the target's versions. `last` is the source's last sequence number."""
    writes = 0 if external else _inherited_writes(cluster, source) + _own_writes(source, last, documents)
    records.write(cluster, _KIND, target.uuid, {"inherited_writes": writes})


def _own_writes(index: Index, last: int, documents: int) -> int:
    """An upper bound on the writes up to sequence number `last`."""
    writes = index.shards * (last + 1)
    is_shrunk = index.settings.get(_SHRUNK_ON) or documents > writes  # Its sequence numbers repeat.
    return writes * _MOST_SHARDS if is_shrunk else writes


def _inherited_writes(cluster: Cluster, index: Index) -> int:
    if record := records.read(cluster, _KIND, index.uuid):
        return int(record.content["inherited_writes"])
    # An earlier release wrote no such record, but its plan for a rollback has the old index's last writes.
    plan = Plan.find(cluster, index.uuid, to=None)
    return sum(last + 1 for last in plan.untouched or ()) if plan else 0


def _versions_exceed(cluster: Cluster, index: Index, last: int, writes: int) -> bool:
    body = {**_VERSIONS_ONLY, "query": between(-1, last)}
    for hits in scroll(cluster, index.name, body, page=index.largest_page):
        writes -= sum(hit["_version"] for hit in hits)
        if writes < 0:
            return True
    return False
