"""The write block of the last pass. It is recorded first, so that it can be lifted after a crash."""

import secrets
from dataclasses import asdict, dataclass, field

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import (
    WRITE_BLOCK,
    Index,
    acknowledged,
    describe,
    describe_all,
    put_settings,
)
from serendex_indexer.reindex.state import records
from serendex_indexer.reindex.state.plan import discard_plan
from serendex_indexer.reindex.state.visibility import adding_stand_in, is_hidden, reveal

KIND = "block"
TEMPORARY_PREFIX = "serendex-swap-"
"""Begins the names of the aliases and the index that a job makes for its own use."""


def clone_tag(source_uuid: str) -> str:
    """The alias that a job's clone has until the swap. It shows that the clone may be deleted."""
    return f"{TEMPORARY_PREFIX}clone-{source_uuid.lower()}"


def delete_spare_clone(cluster: Cluster, name: str, source_uuid: str) -> None:
    """Delete the clone of a last pass that failed."""
    clone = describe(cluster, name)
    # The clones of an earlier release have no tag. Elasticsearch drops this setting once a clone has started.
    if clone and (
        clone_tag(source_uuid) in clone.aliases
        or clone.settings.get("index.resize.source.uuid") == source_uuid
    ):
        cluster.request("DELETE", path(name), missing_ok=True)


@dataclass(frozen=True, kw_only=True)
class Block:
    """One attempt at a swap.

    The swap removes the alias `marker` from the target, and fails if that is gone. Whoever lifts the block
    removes the marker first. So no swap can follow, even one that is queued or whose job was only suspended.
    """

    name: str
    source: str
    source_uuid: str
    target: str
    plan: str
    was_blocked: bool
    clone: str | None
    marker: str = field(default_factory=lambda: TEMPORARY_PREFIX + secrets.token_hex(8))

    def prepare(self, cluster: Cluster, source: Index) -> None:
        records.write(cluster, KIND, self.source, asdict(self), refresh=True)
        actions = [{"add": {"index": self.target, "alias": self.marker, "is_hidden": True}}]
        if not is_hidden(source):
            actions.append(adding_stand_in(source.name))
        answer = cluster.request("POST", "/_aliases", body={"actions": actions})
        acknowledged(answer, f"the aliases for the swap of {self.name}")

    def block_writes(self, cluster: Cluster) -> None:
        if self.was_blocked:
            return
        # Unlike the plain setting, this waits for the writes in flight.
        acknowledged(
            cluster.request("PUT", path(self.source, "_block", "write")), f"the block on {self.source}"
        )

    def resolve(self, cluster: Cluster) -> bool:
        """Complete the swap if it happened, or else cancel it and lift the block. Returns whether it did."""
        cluster.request("DELETE", path(self.target, "_alias", self.marker), missing_ok=True)
        in_use = {index.name: index for index in describe_all(cluster, self.name, missing_ok=True)}
        swapped = self.target in in_use
        if swapped:
            reveal(cluster, in_use[self.target])
            discard_plan(cluster, self.plan)
        elif (source := describe(cluster, self.source)) and source.uuid == self.source_uuid:
            if not self.was_blocked:
                put_settings(cluster, self.source, {WRITE_BLOCK: None})
            reveal(cluster, source)
            if self.clone:
                delete_spare_clone(cluster, self.clone, self.source_uuid)
        records.delete(cluster, KIND, self.source, refresh=True)
        return swapped
