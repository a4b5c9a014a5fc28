"""Retrying after transient failures: a full queue, a restarting node, a relocating shard."""

import random
import time
from collections.abc import Callable
from threading import Event
from typing import TypeVar

from serendex_models.errors import ClusterError
from serendex_models.progress import log

T = TypeVar("T")

RETRY_SECONDS = 300.0
"""Seconds of unbroken failure after which a job gives up. A node restarts in less."""

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 5.0
_WARN_AFTER = 3.0
_TRANSIENT_STATUSES = {408, 429, 502, 503, 504}
_TRANSIENT_KINDS = {
    "connection",
    "timeout",
    "interrupted",
    "connect_transport_exception",
    "illegal_index_shard_state_exception",
    "no_shard_available_action_exception",
    "node_closed_exception",
    "node_disconnected_exception",
    "node_not_connected_exception",
    "search_context_missing_exception",
    "shard_not_found_exception",
    "transport_exception",
}


def is_transient(status: int | None, kind: str | None) -> bool:
    """Whether the same request may well succeed a little later."""
    return status in _TRANSIENT_STATUSES or kind in _TRANSIENT_KINDS


def interruption(message: str) -> ClusterError:
    """An error for work that was left incomplete and is worth repeating."""
    return ClusterError(message, kind="interrupted")


class Backoff:
    """Growing pauses between tries. Another thread can end them by setting `stop`."""

    def __init__(self, stop: Event | None = None) -> None:
        self._stop = stop or Event()
        self._since: float | None = None
        self._pause = _FIRST_PAUSE
        self._warned = False

    def wait(self, error: ClusterError, *, give_up_after: float = RETRY_SECONDS) -> None:
        """Pause before another try, or raise `error` if the first was `give_up_after` seconds ago."""
        now = time.monotonic()
        self._since = self._since or now
        if now - self._since >= give_up_after:
            raise error
        if now - self._since >= _WARN_AFTER and not self._warned:
            log.warning("Trying again for up to %d s: %s", give_up_after, error)
            self._warned = True
        if self._stop.wait(self._pause * random.uniform(0.5, 1)):
            raise error
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)


def with_retries(step: Callable[[], T]) -> T:
    """The result of `step`, which must be safe to repeat."""
    backoff = Backoff()
    while True:
        try:
            return step()
        except ClusterError as error:
            if not is_transient(error.status, error.kind):
                raise
            backoff.wait(error)
