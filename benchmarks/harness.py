"""What the speed benchmarks share: the data, an engine, the demo's models, and side-by-side timing."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from serendex.files.rows import read_rows
from serendex_indexer.cluster.connection import Cluster, connect, path
from serendex_indexer.cluster.local import LocalEngine


@dataclass(frozen=True)
class Row:
    """One result. With a `baseline` it is a comparison; without, a plain timing or size.

    `ours` and `theirs` are costs in `unit` (lower is better), so the speed-up is theirs / ours.
    """

    work: str
    ours: float
    unit: str
    baseline: str | None = None
    theirs: float | None = None
    target: float | None = None  # the speed-up to reach


@dataclass
class Bench:
    data: Path
    """The evaluation data."""
    work: Path
    """Holds foods.jsonl.gz and the demo's two models, `surprise` and `terms`."""
    scratch: Path
    """Emptied after the run."""
    given_url: str | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def url(self) -> str:
        return self.given_url or self.cleanup.enter_context(LocalEngine(heap="2g")).url

    @cached_property
    def cluster(self) -> Cluster:
        return connect(self.url)

    @cached_property
    def foods(self) -> list[dict[str, Any]]:
        """The demo's 264,000 rows: `title` and `category`."""
        return list(read_rows(self.work / "foods.jsonl.gz"))

    def rows(self, name: str) -> Iterator[dict[str, Any]]:
        """The rows of a file such as "surprise/products.corpus"."""
        return read_rows(self.data / f"{name}.jsonl.gz")

    def index(self, name: str) -> str:
        """A name for an index, which is deleted after the run."""
        index = f"bench-{name}-{time.time_ns():x}"
        self.cleanup.callback(self.cluster.request, "DELETE", path(index), missing_ok=True)
        return index


def race(*contenders: Callable[[], object], rounds: int = 5, warm_up: int = 1) -> list[float]:
    """Each contender's median seconds. They take turns, so that drift in the machine falls on all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(warm_up + rounds):
        for contender, taken in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[warm_up:]) for taken in times]


@contextmanager
def busy_cores() -> Iterator[None]:
    """Keeps one other process spinning for each core."""
    spinning = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        yield
    finally:
        for process in spinning:
            process.kill()
            process.wait()


# Linux starts a child's peak memory at its parent's size, so the command gets a small parent of its own.
_MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def command(*arguments: object) -> tuple[float, float]:
    """Run `serendex` as a user would, discarding its output: its seconds and its peak memory in MB."""
    program = Path(sys.executable).with_name("serendex")
    words = [sys.executable, "-c", _MEASURED, str(program), "--quiet", *map(str, arguments)]
    seconds, megabytes = subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(seconds), float(megabytes)
