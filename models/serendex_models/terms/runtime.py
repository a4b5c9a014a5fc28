"""How every ONNX graph of a terms model is run: one thread a call, and many calls side by side."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
T = TypeVar("T")
R = TypeVar("R")


def session(graph: bytes) -> Any:
    """One query is too small to share among threads, and idle ones would spin against other requests."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each length of text
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def on_all_cores(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, for work that releases the interpreter's lock. An interrupt drops what has not begun."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        yield from pool.map(work, items)


def highest(values: NDArray[Any], count: int) -> list[tuple[int, float]]:
    """The places and values of the `count` highest positive values, highest first."""
    places = (values > 0).nonzero()[0]  # Partitioning is slow where most values are equal.
    if len(places) > count:
        places = places.take(values.take(places).argpartition(-count)[-count:])
    ranked = sorted(zip((-values.take(places)).tolist(), places.tolist(), strict=True))
    return [(place, -value) for value, place in ranked]
