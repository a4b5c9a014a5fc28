"""A request, and the interface of whatever sends it."""

import re
from dataclasses import dataclass
from typing import Any, Protocol

# Not /_search/scroll, which moves a cursor: a repeat would skip a page.
_READS_BY_POST = re.compile(r"(/[^/]+)?/_(m?search(/template)?|count|mget|field_caps|analyze)")


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    params: dict[str, str]
    body: bytes | None
    headers: dict[str, str]
    timeout: float
    exact_numbers: bool = False
    """Whether the decimals in the answer are wanted as `ExactNumber`."""

    @property
    def is_read(self) -> bool:
        """Whether it changes nothing, and so may be sent again."""
        return self.method in ("GET", "HEAD") or (
            self.method == "POST" and _READS_BY_POST.fullmatch(self.path) is not None
        )


class Transport(Protocol):
    name: str
    """Names the cluster in messages, without credentials."""

    def send(self, request: Request) -> tuple[int, Any]:
        """The status and the parsed answer. Raises ClusterError, with no status, where no answer came."""
