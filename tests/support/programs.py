"""Commands that serve HTTP, run as real processes."""

import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from serendex_indexer.cluster.local import free_port


@contextmanager
def serving(*command, **options):
    """A client for the command's service, and its process, which Ctrl-C stops at the end."""
    port = free_port()
    with (
        subprocess.Popen([*command, "--port", str(port)], text=True, **options) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):
        try:
            deadline = time.monotonic() + 600
            while not _answers(client):
                assert process.poll() is None, "the command ended before it served"
                assert time.monotonic() < deadline, "the command never served"
                time.sleep(0.2)
            yield client, process
        finally:
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(90)
            process.kill()


def _answers(client):
    with suppress(httpx.TransportError):
        return client.get("/openapi.json").is_success
