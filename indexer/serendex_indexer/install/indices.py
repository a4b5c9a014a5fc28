"""The changes that install on one index, or uninstall from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from serendex_indexer.cluster.connection import path
from serendex_indexer.cluster.indices import Index
from serendex_indexer.fields import META_KEY, Installation
from serendex_indexer.install.change import Change
from serendex_indexer.install.mapping import Json, additions, has_rank_features
from serendex_indexer.install.sharing import targets_after


@dataclass(frozen=True)
class IndexPlace(Index):
    """An index, with the same methods for planning as a `Template` has."""

    def installing(self, installed: Installation, properties: Mapping[str, Json]) -> list[Change]:
        """The mapping goes first, so that the pipeline never writes a field that is not mapped."""
        installed = replace(
            installed,
            targets=targets_after(self, installed),
            rank_features=has_rank_features(self.mappings, installed.prefix),
        )
        new = additions(self.mappings, installed.prefix, properties)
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
