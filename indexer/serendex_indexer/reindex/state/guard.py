"""A cluster that asks before each request, so that one check covers every step of a job."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.request import Request, Transport
from serendex_models.errors import ClusterError


class OverdueError(ClusterError):
    """A deadline passed."""


def guarded(cluster: Cluster, check: Callable[[], float | None]) -> Cluster:
    """`check` raises to stop the work, and may return the most seconds that the request may take."""
    result = Cluster(_Guard(cluster.transport, check, cluster.transport.name))
    result.engine = cluster.engine
    return result


def hurried(cluster: Cluster, seconds: float) -> Cluster:
    """Raises OverdueError once `seconds` have passed."""
    deadline = time.monotonic() + seconds

    def time_left() -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise OverdueError(f"the last pass took more than {seconds:g} s")
        return left

    return guarded(cluster, time_left)


@dataclass
class _Guard:
    inner: Transport
    check: Callable[[], float | None]
    name: str

    def send(self, request: Request) -> tuple[int, Any]:
        limit = self.check() or request.timeout
        try:
            return self.inner.send(replace(request, timeout=min(limit, request.timeout)))
        except ClusterError as error:
            if error.kind == "timeout":  # The check knows best why time ran out.
                self.check()
            raise
