"""The files of a terms model. Its format is the manifest's."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

KIND = "terms"
NETWORK = "network.onnx"
"""From `features`, `values` and, with an encoder, `sentence`, to a score for each output unit."""
ENCODER, TOKENIZER = "encoder.onnx", "tokenizer.json"
STRINGS = "strings.json"
"""`terms` in the order of their keys, a `descriptions` entry for each unit, `features` and known `words`."""
ARRAYS = "arrays.npz"
"""Each term's `first_unit`, `bias` and `popularity`; `feature_weights`; and the direct weights from features
to terms in compressed rows: `direct_starts`, `direct_terms`, `direct_weights`."""


@dataclass(frozen=True)
class Contents:
    """A model that is trained and not yet saved."""

    settings: dict[str, Any]
    summary: dict[str, Any]
    files: dict[str, bytes]


Files = Mapping[str, bytes | Path]
"""A saved model's are paths: given the bytes of a graph, onnxruntime would keep a second copy of it."""


def content(file: bytes | Path) -> bytes:
    return file.read_bytes() if isinstance(file, Path) else file


def strings_file(**lists: list[str]) -> bytes:
    return json.dumps(lists, ensure_ascii=False).encode()


def arrays_file(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
