"""The write block of the last pass, recorded before it is set, so that anybody can lift it after a crash."""

import secrets
from dataclasses import asdict, dataclass, field

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import WRITE_BLOCK, acknowledged, describe, describe_all, put_settings
from serendex_indexer.reindex.state import records
from serendex_indexer.reindex.state.plan import discard_plan

KIND = "block"
MARKER = "serendex-swap-"


@dataclass(frozen=True, kw_only=True)
class Block:
    """One try at a swap.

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
    marker: str = field(default_factory=lambda: MARKER + secrets.token_hex(8))

    def announce(self, cluster: Cluster) -> None:
        records.write(cluster, KIND, self.source, asdict(self), refresh=True)
        add = {"add": {"index": self.target, "alias": self.marker, "is_hidden": True}}
        acknowledged(
            cluster.request("POST", "/_aliases", body={"actions": [add]}), f"an alias of {self.target}"
        )

    def impose(self, cluster: Cluster) -> None:
        if self.was_blocked:
            return
        # Unlike the plain setting, this waits for the writes in flight.
        acknowledged(
            cluster.request("PUT", path(self.source, "_block", "write")), f"the block on {self.source}"
        )

    def settle(self, cluster: Cluster) -> bool:
        """Whether the swap happened. If it did not, it never will, and the source takes writes again."""
        cluster.request("DELETE", path(self.target, "_alias", self.marker), missing_ok=True)
        swapped = self.target in [index.name for index in describe_all(cluster, self.name, missing_ok=True)]
        source = describe(cluster, self.source)
        if swapped:
            discard_plan(cluster, self.plan)
        elif source and source.uuid == self.source_uuid:
            if not self.was_blocked:
                put_settings(cluster, self.source, {WRITE_BLOCK: None})
            clone = describe(cluster, self.clone) if self.clone else None
            if clone and clone.settings.get("index.resize.source.uuid") == self.source_uuid:
                cluster.request("DELETE", path(clone.name), missing_ok=True)
        records.delete(cluster, KIND, self.source, refresh=True)
        return swapped
