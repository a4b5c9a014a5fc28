"""The contents of a terms model, and their files. The manifest gives their format."""

import io
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from itertools import chain
from typing import Any, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from serendex_models.terms.complete.table import Entry
from serendex_models.terms.runtime import Floats, Ints
from serendex_models.terms.words import clean

KIND = "terms"
NETWORK = "network.onnx"
"""From `features`, `values` and, with an encoder, `sentence`, to a score for each output unit."""
ENCODER, TOKENIZER = "encoder.onnx", "tokenizer.json"
STRINGS, ARRAYS = "strings.json", "arrays.npz"
"""The lists and the arrays of `Network` and `Vocabulary`, each under its field's name, and `trained`."""
LICENCE = "dictionary-licence.txt"
"""WordNet's, which must go with the definitions."""


@dataclass(frozen=True, kw_only=True)
class Network:
    """What goes with the graph: the names of its inputs and outputs, and the weights that bypass it."""

    terms: list[str]
    """In the order of their keys."""
    descriptions: list[str]
    """One for each unit."""
    features: list[str]
    words: list[str]
    """Those that a description is corrected towards, likeliest first."""
    first_unit: Ints
    bias: Floats
    popularity: Floats
    feature_weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """The paper's features have none."""
    direct_starts: Ints
    direct_terms: Ints
    direct_weights: Floats
    """These three hold the weights from features to terms, in compressed rows."""


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """The words of a model's documents, and the owner's own names. A model of a glossary has none."""

    index_keys: list[str]
    index_forms: list[str]
    tokens: Ints
    appeal: Floats
    """These four are the arguments of `WordIndex`."""
    entries: list[Entry]
    pinned: list[str]
    """The glossary's terms."""
    valid_words: list[str]
    """The dictionary's words."""


@dataclass(frozen=True, kw_only=True)
class Contents:
    settings: dict[str, Any]
    summary: dict[str, Any]
    network: Network
    files: dict[str, bytes]
    """Those other than STRINGS and ARRAYS."""
    vocabulary: Vocabulary | None = None
    trained: NDArray[np.uint32] = field(default_factory=lambda: checksums([]))
    """The checksums of the texts that it learnt from, and of their lines."""

    @classmethod
    def parse(
        cls, settings: Mapping[str, Any], summary: Mapping[str, Any], files: Mapping[str, bytes]
    ) -> Self:
        values = {**np.load(io.BytesIO(files[ARRAYS])), **orjson.loads(files[STRINGS])}
        if has_vocabulary := "entries" in values:
            values["entries"] = list(map(Entry._make, values["entries"]))

        def part(kind: Any) -> Any:
            return kind(**{each.name: values[each.name] for each in fields(kind) if each.name in values})

        return cls(
            settings=dict(settings),
            summary=dict(summary),
            network=part(Network),
            files=dict(files),
            vocabulary=part(Vocabulary) if has_vocabulary else None,
            trained=values.get("trained", checksums([])),
        )

    def all_files(self) -> dict[str, bytes]:
        values = {
            **vars(self.network),
            **(vars(self.vocabulary) if self.vocabulary else {}),
            "trained": self.trained,
        }
        strings = {name: value for name, value in values.items() if isinstance(value, list)}
        buffer = io.BytesIO()
        np.savez(
            buffer,
            allow_pickle=False,
            **{name: value for name, value in values.items() if isinstance(value, np.ndarray)},
        )
        return {**self.files, STRINGS: orjson.dumps(strings, default=tuple), ARRAYS: buffer.getvalue()}


def checksum(text: str) -> np.uint32:
    return np.uint32(zlib.crc32(" ".join(text.lower().split()).encode(errors="replace")))


def checksums(texts: Iterable[str]) -> NDArray[np.uint32]:
    """Sorted, and never empty. A document has a line for each field, and may come back with only some."""
    parts = (part for text in texts for part in {text, *text.splitlines()})
    return np.unique(np.fromiter(map(checksum, chain([""], parts)), np.uint32))


def is_among(text: str, known: NDArray[np.uint32]) -> bool:
    """Whether `known` has the checksum of the text, or of every line of it."""
    read = clean(text)
    wanted = np.array([checksum(part) for part in (read, *(read.splitlines() or [read]))])
    whole, *lines = known.take(known.searchsorted(wanted), mode="clip") == wanted
    return bool(whole or all(lines))
