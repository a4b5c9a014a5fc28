"""The stored state of a copy: where it goes, how far it has come, and how its target must end up."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.reindex.state import records

_KIND = "plan"


@dataclass(kw_only=True)
class Plan:
    """A rollback is a copy too: the swap leaves a plan for it, in which only later writes are left."""

    name: str
    """What users call the index. It is given to the target."""
    source_uuid: str
    target: str
    target_uuid: str | None = None
    copied: list[int]
    """For each shard of the source, the sequence number up to which the target has its documents."""
    settings: dict[str, Any]
    """What the target is given just before the swap."""
    twin: bool = False
    """The target follows the source's settings and mappings, as it does unless the user made it."""
    rollback: bool = False
    untouched: list[int] | None = None
    """The target's own last sequence numbers, until a rollback first writes to it."""

    @property
    def key(self) -> str:
        return self.key_of(self.source_uuid, None if self.rollback else self.target)

    @staticmethod
    def key_of(source_uuid: str, to: str | None) -> str:
        return f"{source_uuid}:to:{to}" if to else f"{source_uuid}:back"

    @classmethod
    def find(cls, cluster: Cluster, source_uuid: str, *, to: str | None) -> Self | None:
        """The copy into `to`, or for None the rollback."""
        record = records.read(cluster, _KIND, cls.key_of(source_uuid, to))
        return cls(**record.content) if record else None

    def save(self, cluster: Cluster) -> None:
        records.write(cluster, _KIND, self.key, asdict(self))


def discard_plan(cluster: Cluster, key: str) -> None:
    records.delete(cluster, _KIND, key)
