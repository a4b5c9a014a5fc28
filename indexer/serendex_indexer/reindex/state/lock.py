"""One job at a time on an index: a lease that its holder renews, and that lapses when the holder dies.

No clocks are compared. Another job watches the record, and takes the lease if it stays unchanged for LEASE s.
"""

import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.retries import interruption, with_retries
from serendex_indexer.reindex.state import records
from serendex_models.errors import ClusterError
from serendex_models.progress import log

LEASE = 10.0
"""Seconds. Long enough to outlast a slow request, and short enough to wait for at the start of a command."""

_KIND = "lock"
_RENEW_SECONDS = 1.0
_WATCHDOG_LEASE = 3.0  # A watchdog waits less, since writes are blocked meanwhile.


class BusyError(ClusterError):
    """Another job holds the index."""


@contextmanager
def locked(cluster: Cluster, *indices: str, as_watchdog: bool = False) -> Iterator[Cluster]:
    """Hold these indices. The cluster that is yielded refuses every request once one of them is lost."""
    with_retries(lambda: records.prepare(cluster))
    leases = [_Lease(cluster, index, as_watchdog) for index in sorted(indices)]

    def confirm() -> None:
        for lease in leases:
            lease.confirm()

    with ExitStack() as stack:
        for lease in leases:
            stack.enter_context(lease.held())
        yield cluster.with_timeout(confirm)


class _Lease:
    def __init__(self, cluster: Cluster, index: str, as_watchdog: bool) -> None:
        self._cluster, self._index = cluster, index
        self._lapse_seconds = _WATCHDOG_LEASE if as_watchdog else LEASE
        self._holder = {
            "token": secrets.token_hex(8),
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "processes": _process_table(),
            "watchdog": as_watchdog,
        }
        self._renewed = 0.0
        self._renewing = threading.Lock()
        self._released = threading.Event()

    @contextmanager
    def held(self) -> Iterator[None]:
        with_retries(self._acquire)
        renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            self._released.set()
            renewer.join()
            with suppress(ClusterError):  # It lapses by itself.
                if self._is_ours(record := self._read()) and record:
                    records.delete(self._cluster, _KIND, self._index, **record.revision)

    def confirm(self) -> None:
        """A process that was suspended, or cut off, must not go on as if it still held the index."""
        if time.monotonic() - self._renewed > LEASE / 2:
            self._renew()

    def _acquire(self) -> None:
        record = self._read()
        if record and not self._is_ours(record):
            record = self._wait_for_lapse(record)
        self._write(record)

    def _wait_for_lapse(self, seen: records.Record) -> records.Record | None:
        holder = seen.content
        who = f"process {holder['pid']} on {holder['host']}"
        if holder["processes"] == _process_table() and not _is_running(holder["pid"]):
            return seen
        log.info(
            "Checking whether the job on %s (%s) is alive; this takes up to %d s", self._index, who, LEASE
        )
        deadline = time.monotonic() + self._lapse_seconds
        while time.monotonic() < deadline:
            time.sleep(_RENEW_SECONDS / 5)
            if (now := self._read()) is None:
                return None
            if now.revision == seen.revision:
                continue
            if now.content.get("watchdog"):  # It lets go as soon as it has lifted the block.
                raise interruption(f"the write block on {self._index} is being lifted; try again")
            raise BusyError(f"another job is running on {self._index} ({who}); wait for it, or stop it")
        return seen

    def _keep_renewing(self) -> None:
        while not self._released.wait(_RENEW_SECONDS):
            with suppress(ClusterError):  # `confirm` reports it, in the thread that does the work.
                self._renew()

    def _renew(self) -> None:
        with self._renewing:
            if not self._is_ours(record := self._read()):
                self._renewed = 0.0
                raise BusyError(
                    f"this job stopped renewing its lock, and another process took {self._index} from it; "
                    "run it again to carry on"
                )
            self._write(record)

    def _write(self, over: records.Record | None) -> None:
        started = time.monotonic()
        condition: dict[str, Any] = over.revision if over else {"op_type": "create"}
        if not records.write(self._cluster, _KIND, self._index, self._holder, **condition):
            raise interruption(f"another job is starting on {self._index} too; wait for it")
        self._renewed = started

    def _read(self) -> records.Record | None:
        return records.read(self._cluster, _KIND, self._index)

    def _is_ours(self, record: records.Record | None) -> bool:
        return record is not None and record.content["token"] == self._holder["token"]


def _process_table() -> str:
    """Equal for processes that can see each other. Containers can share a host name and differ in this."""
    boot, namespace = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")
    try:
        return f"{boot.read_text().strip()} {namespace.readlink()}"
    except OSError:  # Not Linux: no two are equal, and a dead job's lease is waited out.
        return secrets.token_hex(8)


def _is_running(pid: int) -> bool:
    """Only for a process of the same process table, and so only on Linux."""
    try:
        os.kill(pid, 0)
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except ProcessLookupError:
        return False
    except OSError:  # Another user's process.
        return True
    return state != "Z"  # A killed process is a zombie until its parent waits for it.
