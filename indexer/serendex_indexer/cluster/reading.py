"""Searching and reading an index. A reply that lacks a shard is an error here, never a shorter result."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from serendex_indexer.cluster.connection import TIMEOUT, Cluster, path, reason
from serendex_indexer.cluster.retries import interruption
from serendex_models.errors import ClusterError

Hit = dict[str, Any]

_KEEP_ALIVE = "5m"
_MOST_OPEN_SCROLLS = 200  # On a node, which has 500 for all its clients.


def search(cluster: Cluster, index: str, body: Mapping[str, Any], **params: Any) -> Any:
    """One search, answered by every shard."""
    return require_complete(cluster.request("POST", path(index, "_search"), params=params, body=body), index)


def count(cluster: Cluster, index: str, query: Mapping[str, Any] | None = None, **params: Any) -> int:
    body = {"size": 0, "track_total_hits": True, "query": query or {"match_all": {}}}
    return int(search(cluster, index, body, **params)["hits"]["total"]["value"])


def refresh(cluster: Cluster, index: str) -> None:
    """Make every acknowledged write searchable on every copy."""
    if not (cluster.engine.serverless and cluster.engine.opensearch):  # Amazon's has no such request.
        require_complete(cluster.request("POST", path(index, "_refresh")), index)


def scroll(
    cluster: Cluster,
    index: str,
    body: Mapping[str, Any],
    *,
    page: int = 1000,
    often_short: bool = False,
    exact_numbers: bool = False,
    timeout: float = TIMEOUT,
    **params: Any,
) -> Iterator[list[Hit]]:
    """Every hit of one snapshot, a page at a time, in the order that is cheapest to read.

    With `often_short` a plain search goes first, so a result of one page takes no scroll context.
    """

    def post(target: str, body: Mapping[str, Any], **params: Any) -> Any:
        reply = cluster.request(
            "POST", target, params=params, body=body, timeout=timeout, exact_numbers=exact_numbers
        )
        return require_complete(reply, index)

    body = {**body, "size": page, "sort": ["_doc"]}
    if often_short:
        hits = post(path(index, "_search"), {**body, "track_total_hits": False}, **params)["hits"]["hits"]
        if len(hits) < page:
            yield from [hits] if hits else []
            return
    answer = post(path(index, "_search"), body, scroll=_KEEP_ALIVE, **params)
    left = answer["hits"]["total"]["value"]
    try:
        while hits := answer["hits"]["hits"]:
            yield hits
            left -= len(hits)
            if left <= 0:
                return
            answer = post("/_search/scroll", {"scroll": _KEEP_ALIVE, "scroll_id": answer["_scroll_id"]})
        if left:
            raise interruption(f"a read of {index} ended early; check the cluster's health and try again")
    finally:
        if "_scroll_id" in answer:
            with suppress(ClusterError):  # It expires by itself.
                if not may_clear_scroll(cluster, answer["_scroll_id"]):
                    post("/_search/scroll", {"scroll": "1ms", "scroll_id": answer["_scroll_id"]})


def may_clear_scroll(cluster: Cluster, scroll_id: str = "none") -> bool:
    """Clear a scroll. Returns False if this user may not, as with OpenSearch's `cluster_composite_ops`."""
    try:
        cluster.request("DELETE", "/_search/scroll", body={"scroll_id": scroll_id})
    except ClusterError as error:
        if error.status is None:
            raise
        return error.status != 403
    return True


def require_spare_scrolls(cluster: Cluster) -> None:
    """For a user who cannot clear scrolls. Raises a transient error until enough of them have expired."""
    reply = cluster.request("GET", "/_nodes/stats/indices/search")
    counts = (node["indices"]["search"]["scroll_current"] for node in reply["nodes"].values())
    if (most := max(counts, default=0)) >= _MOST_OPEN_SCROLLS:
        raise interruption(
            f"a node has {most} open scrolls, and this user may not clear the job's own; "
            "grant it the cluster permission indices:data/read/scroll/clear"
        )


def missing_part(reply: Mapping[str, Any]) -> str | None:
    """Why a reply of status 200 is incomplete, or None if it is complete."""
    shards, clusters = reply.get("_shards", {}), reply.get("_clusters", {})
    if failures := shards.get("failures"):
        return reason(failures[0].get("reason"))
    # A search counts a shard with no live copy neither as failed nor as successful. A refresh counts
    # unassigned replicas in its total, and is complete without them.
    if shards.get("failed") or ("hits" in reply and shards.get("successful", 0) < shards.get("total", 0)):
        return "a shard is unavailable"
    if clusters.get("successful", 0) < clusters.get("total", 0):
        return "a remote cluster is unavailable"
    return "the search timed out" if reply.get("timed_out") else None


def require_complete(reply: Any, index: str) -> Any:
    """The reply, if it is complete. Otherwise raises an error that `with_retries` takes as transient."""
    if why := missing_part(reply):
        raise interruption(
            f"a shard of {index} did not answer ({why}); check the cluster's health and try again"
        )
    return reply


def has_sequence_numbers(cluster: Cluster, index: str) -> bool:
    """Whether searches may use `_seq_no`, which Elasticsearch's time-series indices can leave out.

    It tries one, so unlike `Index.has_sequence_numbers` it needs no privilege to read settings.
    """
    body = {"size": 1, "terminate_after": 1, "_source": False, "sort": ["_seq_no"]}
    try:
        reply = cluster.request(
            "POST", path(index, "_search"), params={"ignore_unavailable": True}, body=body
        )
    except ClusterError as error:
        if error.status != 400:
            raise
        return False
    return "_seq_no" not in (missing_part(reply) or "")


def random_query(
    among: Mapping[str, Any] | None = None, *, share: float = 1.0, seed: int | None = None
) -> dict[str, Any]:
    """A query that matches about `share` of the documents of `among`, with random scores from 0 to 1.

    A `seed` makes the choice repeatable, and needs an index that `has_sequence_numbers`.
    """
    chance = {} if seed is None else {"seed": seed % 2**31, "field": "_seq_no"}
    return {
        "function_score": {
            "query": among or {"match_all": {}},
            "functions": [{"random_score": chance}],
            "boost_mode": "replace",
            "min_score": 1 - share,
        }
    }
