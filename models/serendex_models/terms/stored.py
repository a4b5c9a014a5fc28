"""The files of a terms model. The manifest gives their format."""

import io
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import orjson
from numpy.typing import NDArray

KIND = "terms"
NETWORK = "network.onnx"
"""From `features`, `values` and, with an encoder, `sentence`, to a score for each output unit."""
ENCODER, TOKENIZER = "encoder.onnx", "tokenizer.json"
STRINGS = "strings.json"
"""`terms` in the order of their keys, a `descriptions` entry for each unit, `features`, and the `words` to
correct towards. From format 2, a model of documents adds its `pinned` terms, the `valid_words` that need no
correction, the table's `entries`, and the index's `index_keys` and `index_forms`."""
ARRAYS = "arrays.npz"
"""Each term's `first_unit`, `bias` and `popularity`; `feature_weights`; and the direct weights from features
to terms in compressed rows: `direct_starts`, `direct_terms`, `direct_weights`. Format 2 adds the checksums
of the texts that were `trained` on and, for a model of documents, the index's `tokens` and `appeal`."""
LICENCE = "dictionary-licence.txt"
"""WordNet's, which must go with the definitions."""


@dataclass(frozen=True)
class Contents:
    """A model as training builds it up. `files` are those other than STRINGS and ARRAYS."""

    settings: dict[str, Any]
    summary: dict[str, Any]
    strings: dict[str, Any]
    arrays: dict[str, Any]
    files: dict[str, bytes]

    @classmethod
    def parse(
        cls, settings: Mapping[str, Any], summary: Mapping[str, Any], files: Mapping[str, bytes]
    ) -> Self:
        arrays = dict(np.load(io.BytesIO(files[ARRAYS])))
        return cls(dict(settings), dict(summary), orjson.loads(files[STRINGS]), arrays, dict(files))

    def all_files(self) -> dict[str, bytes]:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self.arrays)
        return {**self.files, STRINGS: orjson.dumps(self.strings), ARRAYS: buffer.getvalue()}


def checksum(text: str) -> np.uint32:
    return np.uint32(zlib.crc32(" ".join(text.lower().split()).encode(errors="replace")))


def checksums(texts: Iterable[str]) -> NDArray[np.uint32]:
    """Sorted, and never empty."""
    return np.unique(np.fromiter(map(checksum, chain([""], texts)), np.uint32))
