"""A request, and the one method that a way of sending it must have."""

from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    params: dict[str, str]
    body: bytes | None
    headers: dict[str, str]
    timeout: float


class Transport(Protocol):
    name: str
    """Names the cluster in messages, without credentials."""

    def send(self, request: Request) -> tuple[int, Any]:
        """The status and the parsed answer. Raises ClusterError, with no status, where no answer came."""
