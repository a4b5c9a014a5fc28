"""The concrete indices behind a name: their settings, mappings and state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.order import write_index_last
from serendex_indexer.cluster.retries import interruption
from serendex_indexer.fields import Installation
from serendex_models.errors import ClusterError

WRITE_BLOCK = "index.blocks.write"

_LARGEST_PAGE = 4000  # Hits in one reply, where the index allows as many.


@dataclass(frozen=True)
class Index:
    """A concrete index, as it was when described. Settings have dotted names."""

    name: str
    settings: dict[str, Any]
    mappings: dict[str, Any]
    aliases: dict[str, dict[str, Any]]
    data_stream: str | None

    def __str__(self) -> str:
        return f"index {self.name}"

    @property
    def uuid(self) -> str:
        """Empty on serverless clusters, which hide it."""
        return str(self.settings.get("index.uuid", ""))

    @property
    def shards(self) -> int:
        return int(self.settings.get("index.number_of_shards", 1))

    @property
    def largest_page(self) -> int:
        return min(int(self.settings.get("index.max_result_window", _LARGEST_PAGE)), _LARGEST_PAGE)

    @property
    def write_blocked(self) -> bool:
        return self.settings.get(WRITE_BLOCK) == "true"

    @property
    def read_only(self) -> bool:
        """Whether even the settings and mappings are fixed: by a block, or as a mounted snapshot."""
        blocks = ("index.blocks.read_only", "index.blocks.read_only_allow_delete")
        mounted = self.settings.get("index.store.type") in ("snapshot", "remote_snapshot")
        return mounted or any(self.settings.get(block) == "true" for block in blocks)

    @property
    def closed(self) -> bool:
        return self.settings.get("index.verified_before_close") == "true"

    @property
    def keeps_source(self) -> bool:
        source = self.mappings.get("_source", {})
        modes = (source.get("mode"), self.settings.get("index.mapping.source.mode"))
        return source.get("enabled") is not False and "disabled" not in [str(mode).lower() for mode in modes]

    @property
    def has_sequence_numbers(self) -> bool:
        return self.settings.get("index.disable_sequence_numbers") != "true"

    @property
    def final_pipeline(self) -> str | None:
        return self.settings.get("index.final_pipeline")

    @property
    def installed(self) -> Installation | None:
        return Installation.from_mappings(self.mappings)

    def require_whole_source(self) -> None:
        """A job writes each document again from its `_source`, so what that lacks would be lost."""
        source = self.mappings.get("_source", {})
        if not self.keeps_source:
            lack = "keeps no _source"
        elif source.get("includes") or source.get("excludes"):
            lack = "keeps only some fields in _source, and the others would be lost"
        else:
            return
        raise ClusterError(
            f"{self.name} {lack}; send its documents again from where they came, to score them"
        )


def describe_all(
    cluster: Cluster, name: str, *, missing_ok: bool = False, expand_wildcards: str | None = None
) -> list[Index]:
    """The concrete indices behind a name, oldest first, and the write index at the end."""
    params = {"flat_settings": True, "expand_wildcards": expand_wildcards}
    found = cluster.request("GET", path(name), params=params, missing_ok=missing_ok) or {}
    ordered = {key: found[key] for key in write_index_last(name, found)}
    return [
        Index(key, about["settings"], about["mappings"], about["aliases"], about.get("data_stream"))
        for key, about in ordered.items()
    ]


def find_indices(cluster: Cluster, target: str) -> list[Index]:
    """The open and closed indices of a name that a user gave. A pattern never takes in system indices."""
    found = describe_all(cluster, target, expand_wildcards="open,closed")
    if "*" in target or target == "_all":
        found = [index for index in found if not (index.data_stream or index.name).startswith(".")]
    if not found:
        raise ClusterError(
            f"no such index: nothing matches {target}; check the name, or create the index first",
            status=404,
            kind="index_not_found_exception",
        )
    return found


def describe(cluster: Cluster, name: str) -> Index | None:
    """The concrete index of this very name."""
    return next((index for index in describe_all(cluster, name, missing_ok=True) if index.name == name), None)


def describe_again(cluster: Cluster, index: Index) -> Index:
    now = describe(cluster, index.name)
    if now is None or now.uuid != index.uuid:
        raise ClusterError(f"{index.name} was deleted or replaced during the job; run the job again")
    return now


def mapped_fields(mappings: Mapping[str, Any], parent: str = "") -> dict[str, dict[str, Any]]:
    """Each mapped field and object by its dotted path. Multi-fields are left out: no document holds them."""
    found: dict[str, dict[str, Any]] = {}
    for name, field in mappings.get("properties", {}).items():
        found |= {parent + name: field} | mapped_fields(field, f"{parent}{name}.")
    return found


def put_settings(cluster: Cluster, index: str, settings: dict[str, Any]) -> None:
    if settings:
        acknowledged(
            cluster.request("PUT", path(index, "_settings"), body=settings), f"the settings of {index}"
        )


def acknowledged(answer: dict[str, Any], subject: str) -> None:
    """Raise unless every node has confirmed a change, since the next step may depend on it."""
    if not (answer.get("acknowledged", True) and answer.get("shards_acknowledged", True)):
        raise interruption(
            f"not every node confirmed {subject} in time; check the cluster's health and try again"
        )
