"""A second process that lifts the write block if the job is killed or suspended.

The job sends it the connection through a pipe, so that no credential reaches a file or a command line. The
operating system closes that pipe when the job's process ends, however it ends.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Self

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.retries import with_retries
from serendex_indexer.reindex.state import records
from serendex_indexer.reindex.state.block import KIND
from serendex_indexer.reindex.state.lock import BusyError, locked
from serendex_indexer.reindex.state.recovery import recover_index
from serendex_models.progress import log

_POLL_SECONDS = 1.0
_READY = b"ready\n"


class Watchdog:
    """The job's side. While `needed` is true, the process outlives the `with` block."""

    def __init__(self, cluster: Cluster, index: str, max_block: float) -> None:
        self.needed = False
        self._orders = (cluster.transport, cluster.engine, index, max_block)
        self._process: subprocess.Popen[bytes] | None = None
        self._checked = False

    def __enter__(self) -> Self:
        # A user's client may hold something that cannot be pickled, such as an SSL context.
        with suppress(pickle.PicklingError, TypeError, AttributeError, OSError):
            orders = pickle.dumps(self._orders)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                # Out of reach of signals to the job's process group (POSIX) or console (Windows).
                start_new_session=True,
                creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            )
            assert self._process.stdin
            self._process.stdin.write(orders)
        return self

    def __exit__(self, *_: object) -> None:
        if process := self._process:
            assert process.stdin and process.stdout
            process.stdin.close()
            process.stdout.close()
            if not self.needed:
                process.kill()
                process.wait()

    def wait_until_ready(self) -> None:
        if self._checked:
            return
        self._checked = True
        if not (self._process and self._process.stdout and self._process.stdout.readline() == _READY):
            log.warning(
                "No second process could reach the cluster with this client. If this one is killed during "
                "the last pass, writes stay blocked until the job is run again. Passing a URL avoids that."
            )


def _watch(cluster: Cluster, index: str, max_block: float, job_ended: threading.Event) -> None:
    marker, since = None, 0.0
    while not job_ended.wait(_POLL_SECONDS):
        if (current := _current_marker(cluster, index)) != marker:
            marker, since = current, time.monotonic()
        if marker and time.monotonic() - since >= max_block:
            _lift(cluster, index)
    time.sleep(_POLL_SECONDS)  # The job's last request may still be on its way.
    if _current_marker(cluster, index):
        _lift(cluster, index)


def _current_marker(cluster: Cluster, index: str) -> str | None:
    record = with_retries(lambda: records.read(cluster, KIND, index))
    return record.content["marker"] if record else None


def _lift(cluster: Cluster, index: str) -> None:
    # A job that still renews its lock lifts the block itself.
    with suppress(BusyError), locked(cluster, index, as_watchdog=True) as holding:
        recover_index(holding, index)


def _main() -> None:
    transport, engine, index, max_block = pickle.load(sys.stdin.buffer)
    cluster = Cluster(transport)
    cluster.engine = engine
    job_ended = threading.Event()

    def wait_for_job() -> None:
        os.read(sys.stdin.fileno(), 1)
        job_ended.set()

    threading.Thread(target=wait_for_job, daemon=True).start()
    records.read(cluster, KIND, index)  # Proves the connection.
    sys.stdout.buffer.write(_READY)
    sys.stdout.buffer.flush()
    _watch(cluster, index, max_block, job_ended)


if __name__ == "__main__":
    _main()
