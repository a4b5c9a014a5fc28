"""The concrete indices behind a name, and the changes that install on one or uninstall from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.fields import META_KEY, Installation
from serendex_indexer.install.change import Change
from serendex_indexer.install.mapping import Json, lacking
from serendex_models.errors import ClusterError


@dataclass(frozen=True)
class Index:
    name: str
    mappings: Json
    installed: Installation | None
    final_pipeline: str | None
    stream: str | None
    read_only: bool
    most_hits: int

    def __str__(self) -> str:
        return f"index {self.name}"

    def installing(self, installed: Installation, properties: Mapping[str, Json]) -> list[Change]:
        """The mapping goes first, so that the pipeline never writes a field that is not mapped."""
        new = lacking(self.mappings, installed.prefix, properties)
        body: Json = {"_meta": {**self._users_meta(), META_KEY: installed.to_meta()}}
        if new:
            body["properties"] = {installed.prefix: {"properties": new}}
        description = f"map {installed.prefix}.* and record the model on {self}"
        mapping = [self._put(description, "_mapping", body)] if new or installed != self.installed else []
        return mapping + self._attaching(installed.final_pipeline or installed.previous_pipeline)

    def uninstalling(self, previous: str | None) -> list[Change]:
        """The record goes last, so that a second run can finish one that was killed."""
        forget = self._put(
            f"remove the record of the model from {self}", "_mapping", {"_meta": self._users_meta()}
        )
        return self._attaching(previous) + ([forget] if self.installed else [])

    def _attaching(self, pipeline: str | None) -> list[Change]:
        if pipeline == self.final_pipeline:
            return []
        description = f"set the final pipeline of {self} to {pipeline or 'none'}"
        return [self._put(description, "_settings", {"index": {"final_pipeline": pipeline}})]

    def _put(self, description: str, part: str, body: Json) -> Change:
        return Change(description, "PUT", path(self.name, part), body)

    def _users_meta(self) -> Json:
        # A mapping update replaces the whole of `_meta`.
        return {key: value for key, value in self.mappings.get("_meta", {}).items() if key != META_KEY}


def find_indices(cluster: Cluster, target: str) -> list[Index]:
    """The indices of a name, alias, data stream or pattern. A pattern never takes in system indices."""
    found = [_index(name, about) for name, about in sorted(cluster.request("GET", path(target)).items())]
    if "*" in target or target == "_all":
        found = [index for index in found if not (index.stream or index.name).startswith(".")]
    if not found:
        raise ClusterError(
            f"no such index: nothing matches {target}; check the name, or create the index first",
            status=404,
            kind="index_not_found_exception",
        )
    return found


def _index(name: str, about: Mapping[str, Any]) -> Index:
    settings = about["settings"]["index"]
    blocks = settings.get("blocks", {})
    return Index(
        name,
        about["mappings"],
        Installation.from_mappings(about["mappings"]),
        settings.get("final_pipeline"),
        about.get("data_stream"),
        read_only=any(blocks.get(block) == "true" for block in ("read_only", "read_only_allow_delete")),
        most_hits=int(settings.get("max_result_window", 10_000)),
    )
