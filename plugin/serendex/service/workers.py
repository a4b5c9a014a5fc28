"""Blocking work, off the event loop and behind a short queue."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException

Result = TypeVar("Result")


class Workers:
    """Each kind of work has its own, so that a slow cluster or a large batch cannot starve suggestions."""

    def __init__(self, *, threads: int, queue: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self.threads, self.queue = threads, queue
        self._running = 0  # Those that wait included.

    async def run(self, work: Callable[[], Result]) -> Result:
        if self._running == self.threads + self.queue:
            raise overloaded()
        self._running += 1  # Only the event loop's thread counts, so no lock is needed.
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            self._running -= 1

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def overloaded() -> HTTPException:
    return HTTPException(503, "the service is overloaded; try again shortly", {"Retry-After": "1"})
