"""What a surprise model stores. Python and the ingest script both score from exactly these numbers."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from serendex_models.surprise.corpus import Floats, Ints

# Words' numbers are stored as integers from -LEVELS to LEVELS. Stored models depend on these four.
LEVELS = 127
VECTOR_ONE = 64
BIAS_ONE = 10
SIMILARITY_ONE = 10_000


@dataclass(frozen=True)
class Topics:
    """The paper's word-topic counts X, sparse, and what equation 1 needs besides."""

    offsets: Ints  # word w's counts are at offsets[w]:offsets[w + 1]
    topics: Ints
    counts: Ints
    alphas: Ints  # per word: the paper's alpha, plus the weight of any counts that were left out
    similarity: Ints  # S, topics by topics
    prior: Floats  # P0
    beta: float


@dataclass(frozen=True)
class Clash:
    """What the default method adds to the paper's divergence."""

    vectors: Ints  # words by dimensions: what a word is about; its length is how much that says
    leads: Ints  # leads[a] . follows[b] / LEVELS ** 2 is how well b comes right after a
    follows: Ints
    biases: Ints  # per word: how readily it counts as the odd one out
    odd_weights: Floats  # of a word's fit, its better link and its worse link
    blend: Floats  # spliced, swapped and stuffed, by the signals


@dataclass(frozen=True)
class LinearSvm:
    """A linear SVM on the unnormalised mixture vector."""

    weights: Floats
    intercept: float


@dataclass(frozen=True)
class Calibration:
    """Piecewise linear maps: from length to the usual raw score, and from the standardised score to 0..1."""

    lengths: Floats
    centres: Floats
    scales: Floats
    knots: Floats
    shares: Floats


@dataclass(frozen=True)
class Tables:
    """A model with neither `clash` nor `taste` scores by the paper's divergence alone."""

    words: list[str]
    window: int  # a word is dropped if it also stands among this many known words before it
    topics: Topics
    calibration: Calibration
    clash: Clash | None = None
    taste: LinearSvm | None = None

    def to_files(self) -> dict[str, bytes]:
        """One .npy file an array: unlike an archive it holds no date, so equal tables give equal bytes."""
        arrays = {"window": self.window}
        for name in _PARTS:
            if part := getattr(self, name):
                arrays |= {f"{name}.{field.name}": getattr(part, field.name) for field in fields(part)}
        files = {f"{name}.npy": _to_bytes(array) for name, array in arrays.items()}
        return {"words.txt": "\n".join(self.words).encode(), **files}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Tables":
        parts = {
            name: kind(*(_from_bytes(files[f"{name}.{field.name}.npy"]) for field in fields(kind)))
            for name, kind in _PARTS.items()
            if any(file.startswith(f"{name}.") for file in files)
        }
        return cls(files["words.txt"].decode().split("\n"), _from_bytes(files["window.npy"]), **parts)


_PARTS: dict[str, Any] = {"topics": Topics, "calibration": Calibration, "clash": Clash, "taste": LinearSvm}


def quantise(values: Floats, one: int) -> Ints:
    stored: Ints = np.clip(np.rint(values * one), -LEVELS, LEVELS).astype(np.int8)
    return stored


def _to_bytes(array: Any) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _from_bytes(content: bytes) -> Any:
    array = np.load(io.BytesIO(content), allow_pickle=False)
    return array if array.ndim else array.item()
