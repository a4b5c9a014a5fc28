"""What a surprise model stores. Python and the ingest script both score from exactly these numbers."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from serendex_models.surprise.corpus import Floats, Ints
from serendex_models.surprise.fingerprints import BLOCK_BYTES

# A word's numbers are stored as integers from -LEVELS to LEVELS, and each X_ONE is the integer that stands
# for 1.0. Stored models depend on all of them.
LEVELS = 127
VECTOR_ONE = 64
BIAS_ONE = 10
PAIR_ONE = 12
SIMILARITY_ONE = 10_000

SIGNALS = (
    "divergence",
    "cut",
    "odd word",
    "scatter",
    "flow",
    "length",
    "playfulness",
    "second thing",
    "constant",
)
"""What is measured of a text. `Signals.measure` in scoring.py defines them."""

EVIDENCE = ("fit", "better link", "worse link", "company", "constant")
"""What is measured of each word, to find the odd one."""

BLEND_ROWS = ("split", "flattened split", "odd word", "stuffing")
"""The weighted sums of SIGNALS from which `Signals.blended` makes the raw score."""


@dataclass(frozen=True)
class Topics:
    """The paper's word-topic counts X, sparse, and what equation 1 needs besides."""

    offsets: Ints  # word w's counts are at offsets[w]:offsets[w + 1]
    topics: Ints
    counts: Ints
    alphas: Ints  # per word: the paper's alpha, plus the weight of any counts that were left out
    similarity: Ints  # S, of shape (topics, topics)
    prior: Floats  # P0
    beta: float
    strongest: int  # how many topics `surprise.topics` holds


@dataclass(frozen=True)
class ClashTables:
    """What the default method adds to the paper's divergence."""

    vectors: Ints  # (words, dimensions): what a word is about. A longer vector says more
    leads: Ints  # leads[a] . follows[b] / LEVELS ** 2 is how well b comes right after a
    follows: Ints
    biases: Ints  # per word: added to its oddness
    gains: Ints  # per word: multiplies its oddness. High for things, low for brands and filler words
    anchors: Ints  # per word, at least 1: how much it says about what kind of thing a text describes
    playfulness: Ints  # per word: high for words like "unicorn", negative for words like "adapter"
    dilution: float  # a text's playfulness is its words' sum, divided by their count plus 1 to this power
    pair_keys: Ints  # sorted: higher number * words + lower number, for words that occur together
    pair_levels: Ints  # PAIR_ONE times a logarithm of how often they do
    reach: int  # a word's company is this many words on either side
    title_words: int  # a text with more words is prose: its reach is 1, and its divergence does not count
    odd_weights: Floats  # of EVIDENCE
    thing_gain: float  # a text is lowered if it has no two words with this gain
    divergence_from: float  # the divergence counts only in texts whose cut is above this
    blend: Floats  # of shape (len(BLEND_ROWS), len(SIGNALS))


@dataclass(frozen=True)
class LinearSvm:
    """A linear SVM on the unnormalised mixture vector."""

    weights: Floats
    intercept: float


@dataclass(frozen=True)
class Graded:
    """The texts that the owner graded; see grades.py."""

    keys: Ints  # sorted: the fingerprints of their words, as signed numbers
    grades: Ints


@dataclass(frozen=True)
class Calibration:
    """Piecewise linear maps: from length to the usual raw score, and from the standardised score to 0..1."""

    lengths: Floats
    centres: Floats
    scales: Floats
    knots: Floats
    shares: Floats
    # A text that was not trained on has its standardised score z replaced with (z - new_shift) / new_scale.
    new_shift: float = 0.0
    new_scale: float = 1.0


@dataclass(frozen=True)
class Tables:
    """A model with neither `clash` nor `svm` scores by the paper's divergence alone."""

    words: list[str]  # single words, then phrases
    forms: dict[str, int]  # other spellings, such as plurals, with the number of their word
    ignored: Ints  # the numbers of words and phrases that are left out of every text
    window: int  # a word is dropped if it also occurs among this many known words before it
    trained_on: Ints  # a Bloom filter; see fingerprints.py
    topics: Topics
    calibration: Calibration
    clash: ClashTables | None = None
    svm: LinearSvm | None = None
    graded: Graded | None = None

    def to_files(self) -> dict[str, bytes]:
        """One .npy file an array: unlike an archive it holds no date, so equal tables give equal bytes."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        for name in _PARTS:
            if part := getattr(self, name):
                arrays |= {f"{name}.{field.name}": getattr(part, field.name) for field in fields(part)}
        return {
            "words.txt": "\n".join(self.words).encode(),
            "forms.txt": "\n".join(f"{form} {number}" for form, number in self.forms.items()).encode(),
            **{f"{name}.npy": _to_bytes(array) for name, array in arrays.items()},
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], format_version: int) -> "Tables":
        words = files["words.txt"].decode().split("\n")
        lines = files.get("forms.txt", b"").decode().splitlines()
        arrays = {name[:-4]: _from_bytes(content) for name, content in files.items() if name.endswith(".npy")}
        if format_version == 1:
            arrays = _from_format_1(arrays, len(words))
        if format_version < 3 and "clash.blend" in arrays:
            arrays["clash.dilution"] = 1.0
        parts = {
            name: kind(*(arrays[f"{name}.{field.name}"] for field in fields(kind)))
            for name, kind in _PARTS.items()
            if any(array.startswith(f"{name}.") for array in arrays)
        }
        forms = {form: int(number) for form, number in map(str.split, lines)}
        return cls(words, forms, **{name: arrays[name] for name in _ARRAYS}, **parts)


_ARRAYS = "ignored", "window", "trained_on"
_PARTS: dict[str, Any] = {
    "topics": Topics,
    "calibration": Calibration,
    "clash": ClashTables,
    "svm": LinearSvm,
    "graded": Graded,
}


def quantise(values: Floats, one: int) -> Ints:
    stored: Ints = np.clip(np.rint(values * one), -LEVELS, LEVELS).astype(np.int8)
    return stored


def _from_format_1(old: Mapping[str, Any], words: int) -> dict[str, Any]:
    """Format 2's arrays, with everything that it added set to have no effect."""
    arrays = {name.replace("taste.", "svm."): array for name, array in old.items()} | {
        "ignored": np.zeros(0, np.int32),
        "trained_on": np.zeros((0, BLOCK_BYTES), np.uint8),
        "topics.strongest": 8,
        "calibration.new_shift": 0.0,
        "calibration.new_scale": 1.0,
    }
    if "clash.blend" in old:
        arrays |= {
            "clash.gains": np.full(words, LEVELS, np.int8),
            "clash.anchors": np.ones(words, np.int8),
            "clash.playfulness": np.zeros(words, np.int8),
            "clash.pair_keys": np.zeros(0, np.int32),
            "clash.pair_levels": np.zeros(0, np.int8),
            "clash.reach": 0,
            "clash.title_words": 10**6,  # more than any text has
            "clash.odd_weights": np.append(old["clash.odd_weights"], [0, 0]),
            "clash.thing_gain": 0.0,
            "clash.divergence_from": -100.0,  # far below any cut
            # With the split row twice, nothing is flattened.
            "clash.blend": np.insert(old["clash.blend"], [SIGNALS.index("playfulness")] * 2, 0, axis=1)[
                [0, 0, 1, 2]
            ],
        }
    return arrays


def _to_bytes(array: Any) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _from_bytes(content: bytes) -> Any:
    array = np.load(io.BytesIO(content), allow_pickle=False)
    return array if array.ndim else array.item()
