"""A request that changes the cluster. Plans are lists of these, so a dry run and a real one cannot differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import acknowledged


@dataclass(frozen=True)
class Change:
    description: str
    method: str
    path: str
    body: Mapping[str, Any] | None = None


def carry_out(cluster: Cluster, plan: Sequence[Change], dry_run: bool) -> list[str]:
    """Make the changes in order, unless it is a dry run, and return their descriptions."""
    for change in () if dry_run else plan:
        reply = cluster.request(
            change.method, change.path, body=change.body, missing_ok=change.method == "DELETE"
        )
        acknowledged(reply or {}, f"the step to {change.description}")
    return [change.description for change in plan]
