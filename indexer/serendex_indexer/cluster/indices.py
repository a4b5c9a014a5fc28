"""What a job needs to know of an index."""

from dataclasses import dataclass
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path, serialise
from serendex_indexer.cluster.reading import search
from serendex_indexer.cluster.retries import interruption
from serendex_indexer.cluster.sample import random_query
from serendex_indexer.fields import Installation
from serendex_models.errors import ClusterError

WRITE_BLOCK = "index.blocks.write"

_BATCH_BYTES = 4 << 20
_LARGEST_BATCH = 4000
_PROBE = 50


@dataclass(frozen=True)
class Index:
    """A concrete index, as it was when described. Settings have dotted names."""

    name: str
    settings: dict[str, Any]
    mappings: dict[str, Any]
    aliases: dict[str, dict[str, Any]]
    data_stream: str | None

    @property
    def uuid(self) -> str:
        """Empty on serverless clusters, which hide it."""
        return str(self.settings.get("index.uuid", ""))

    @property
    def shards(self) -> int:
        return int(self.settings.get("index.number_of_shards", 1))

    @property
    def largest_page(self) -> int:
        return min(int(self.settings.get("index.max_result_window", _LARGEST_BATCH)), _LARGEST_BATCH)

    @property
    def write_blocked(self) -> bool:
        return self.settings.get(WRITE_BLOCK) == "true"

    @property
    def installed(self) -> Installation | None:
        return Installation.from_mappings(self.mappings)

    def require_whole_source(self) -> None:
        """A job writes each document again from its `_source`, so what that lacks would be lost."""
        source = self.mappings.get("_source", {})
        if source.get("enabled") is False or source.get("mode") == "disabled":
            lack = "keeps no _source"
        elif source.get("includes") or source.get("excludes"):
            lack = "keeps only some fields in _source, and the others would be lost"
        else:
            return
        raise ClusterError(
            f"{self.name} {lack}; send its documents again from where they came, to score them"
        )


def describe_all(cluster: Cluster, name: str, *, missing_ok: bool = False) -> list[Index]:
    """The concrete indices behind a name."""
    found = cluster.request("GET", path(name), params={"flat_settings": True}, missing_ok=missing_ok) or {}
    return [
        Index(key, about["settings"], about["mappings"], about["aliases"], about.get("data_stream"))
        for key, about in sorted(found.items())
    ]


def describe(cluster: Cluster, name: str) -> Index | None:
    """The concrete index of this very name."""
    return next((index for index in describe_all(cluster, name, missing_ok=True) if index.name == name), None)


def describe_again(cluster: Cluster, index: Index) -> Index:
    now = describe(cluster, index.name)
    if now is None or now.uuid != index.uuid:
        raise ClusterError(f"{index.name} was deleted or replaced during the job; run the job again")
    return now


def put_settings(cluster: Cluster, index: str, settings: dict[str, Any]) -> None:
    if settings:
        acknowledged(
            cluster.request("PUT", path(index, "_settings"), body=settings), f"the settings of {index}"
        )


def acknowledged(answer: dict[str, Any], subject: str) -> None:
    """A change that some node has not confirmed cannot be built on."""
    if not (answer["acknowledged"] and answer.get("shards_acknowledged", True)):
        raise interruption(f"not every node confirmed {subject} in time; check the cluster's health")


def checkpoints(cluster: Cluster, index: Index, *, at_rest: bool = False) -> list[int]:
    """For each shard, a sequence number up to which every write is on every copy, and will stay.

    `at_rest` says that no write is in flight, so that the very last one qualifies.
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


def batch_size(cluster: Cluster, index: Index, rate: float | None) -> int:
    """Documents in a batch: many where they are small, few enough for the heap where they are large."""
    body = {"query": random_query({"match_all": {}}), "size": min(_PROBE, index.largest_page)}
    sizes = [len(serialise(hit["_source"])) for hit in search(cluster, index.name, body)["hits"]["hits"]]
    fitting = _BATCH_BYTES * len(sizes) // sum(sizes) if sizes else 1000
    # The engine throttles by pausing between batches, so a batch of a second's worth keeps the load even.
    return max(1, min(fitting, index.largest_page, int(rate or fitting)))
