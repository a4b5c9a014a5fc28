"""A request that changes the cluster. Plans are lists of these, so a dry run and a real one cannot differ."""

from collections.abc import Mapping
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

    def apply(self, cluster: Cluster) -> None:
        reply = cluster.request(self.method, self.path, body=self.body, missing_ok=self.method == "DELETE")
        acknowledged(reply or {}, f"the step to {self.description}")
