"""What jobs must remember across a crash. It is kept in the cluster, so any machine can carry on."""

from typing import Any, NamedTuple

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.reading import search
from serendex_models.errors import ClusterError

INDEX = "serendex-jobs"
FORMAT = 1

_TIMEOUT = 10.0  # Seconds. A slower answer would come too late to renew a lock.
_SETTINGS = {"hidden": True, "number_of_shards": 1}
# The first that is accepted. A cluster in three zones wants three copies; some allow only their default.
_REPLICA_CHOICES: list[dict[str, str]] = [
    {"auto_expand_replicas": "0-1"},
    {"auto_expand_replicas": "0-2"},
    {},
]
_MAPPINGS = {"dynamic": "false", "properties": {"kind": {"type": "keyword"}}}


class Record(NamedTuple):
    content: dict[str, Any]
    revision: dict[str, int]
    """The parameters that make a write fail if the record has changed since."""


def prepare(cluster: Cluster) -> None:
    """Create the index of records, if it is missing."""
    if cluster.request("HEAD", path(INDEX), missing_ok=True):
        return
    choices = [{}] if cluster.engine.serverless else [_SETTINGS | each for each in _REPLICA_CHOICES]
    for settings in choices:
        try:
            cluster.request("PUT", path(INDEX), body={"settings": settings, "mappings": _MAPPINGS})
            return
        except ClusterError as error:
            if error.kind == "resource_already_exists_exception":
                return
            if error.status != 400 or settings is choices[-1]:
                raise


def read(cluster: Cluster, kind: str, key: str) -> Record | None:
    found = cluster.request("GET", _path(kind, key), timeout=_TIMEOUT, missing_ok=True)
    if found is None:
        return None
    return Record(_content(found), {"if_seq_no": found["_seq_no"], "if_primary_term": found["_primary_term"]})


def read_all(cluster: Cluster, kind: str) -> list[dict[str, Any]]:
    """The records of a kind that were written with `refresh`, or over a second ago."""
    answer = search(
        cluster, INDEX, {"query": {"term": {"kind": kind}}, "size": 1000}, ignore_unavailable=True
    )
    return [_content(hit) for hit in answer["hits"]["hits"]]


def write(cluster: Cluster, kind: str, key: str, content: dict[str, Any], **params: Any) -> bool:
    """False where a condition in `params` does not hold."""
    body = {"format": FORMAT, "kind": kind, "content": content}
    try:
        cluster.request("PUT", _path(kind, key), params=params, body=body, timeout=_TIMEOUT)
    except ClusterError as error:
        if error.status != 409:
            raise
        return False
    return True


def delete(cluster: Cluster, kind: str, key: str, **params: Any) -> None:
    cluster.request("DELETE", _path(kind, key), params=params, timeout=_TIMEOUT, missing_ok=True)


def _path(kind: str, key: str) -> str:
    return path(INDEX, "_doc", f"{kind}:{key}")


def _content(hit: dict[str, Any]) -> dict[str, Any]:
    if hit["_source"]["format"] > FORMAT:
        raise ClusterError(f"a newer Serendex wrote {hit['_id']} in the index {INDEX}; upgrade Serendex")
    return dict(hit["_source"]["content"])
