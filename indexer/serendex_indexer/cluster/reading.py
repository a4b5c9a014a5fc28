"""Reading an index in full. An answer that lacks a shard is an error here, never a shorter answer."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path, reason
from serendex_indexer.cluster.retries import interruption
from serendex_models.errors import ClusterError

Hit = dict[str, Any]

_KEEP_ALIVE = "5m"


def search(cluster: Cluster, index: str, body: Mapping[str, Any], **params: Any) -> Any:
    """One search, answered by every shard."""
    return _whole(cluster.request("POST", path(index, "_search"), params=params, body=body), index)


def count(cluster: Cluster, index: str, query: Mapping[str, Any] | None = None, **params: Any) -> int:
    body = {"size": 0, "track_total_hits": True, "query": query or {"match_all": {}}}
    return int(search(cluster, index, body, **params)["hits"]["total"]["value"])


def refresh(cluster: Cluster, index: str) -> None:
    """Make every acknowledged write searchable on every copy."""
    if not (cluster.engine.serverless and cluster.engine.opensearch):  # Amazon's has no such request.
        _whole(cluster.request("POST", path(index, "_refresh")), index)


def scroll(
    cluster: Cluster, index: str, body: Mapping[str, Any], *, page: int = 1000, **params: Any
) -> Iterator[list[Hit]]:
    """Every hit of one snapshot, a page at a time, in the order that is cheapest to read."""
    answer = search(cluster, index, {**body, "size": page, "sort": ["_doc"]}, scroll=_KEEP_ALIVE, **params)
    left = answer["hits"]["total"]["value"]
    try:
        while hits := answer["hits"]["hits"]:
            yield hits
            left -= len(hits)
            if left <= 0:
                return
            more = {"scroll": _KEEP_ALIVE, "scroll_id": answer["_scroll_id"]}
            answer = _whole(cluster.request("POST", "/_search/scroll", body=more), index)
        if left:
            raise interruption(f"a read of {index} ended early; check the cluster's health and try again")
    finally:
        if "_scroll_id" in answer:
            with suppress(ClusterError):  # It expires by itself.
                cluster.request("DELETE", "/_search/scroll", body={"scroll_id": answer["_scroll_id"]})


def _whole(answer: Any, index: str) -> Any:
    shards = answer["_shards"]
    # A search counts a shard with no live copy neither as failed nor as successful.
    absent = "hits" in answer and shards["successful"] < shards["total"]
    if shards["failed"] or absent or answer.get("timed_out"):
        failures = shards.get("failures") or [{"reason": "it is unavailable"}]
        raise interruption(
            f"a shard of {index} did not answer ({reason(failures[0].get('reason'))}); "
            "check the cluster's health and try again"
        )
    return answer
