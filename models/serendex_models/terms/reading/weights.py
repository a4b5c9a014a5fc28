"""The fitted weights of the reading's signals. `python -m benchmarks.reading fit` writes their file."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FILE = Path(__file__).with_suffix(".json")


@cache
def table(name: str) -> dict[str, float]:
    found: dict[str, float] = json.loads(FILE.read_text(encoding="utf-8"))[name]
    return found


@cache
def weights(name: str, signals: tuple[str, ...]) -> NDArray[np.float32]:
    """A table's weights in the order of some signals. One that the table lacks plays no part there."""
    return np.array([table(name).get(signal, 0) for signal in signals], np.float32)
