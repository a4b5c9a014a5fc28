"""Runs a stored network: from a text to a score for every term."""

from typing import Any

import numpy as np

from serendex_models.terms import format_1, stored
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.features import WordFeatures
from serendex_models.terms.noun_features import NounFeatures
from serendex_models.terms.runtime import Floats, Ints, session
from serendex_models.terms.words import singular, stem


class Predictor:
    def __init__(self, contents: stored.Contents, *, is_format_1: bool = False) -> None:
        arrays, names, files = contents.arrays, contents.strings["features"], contents.files
        self.bias: Floats = arrays["bias"]
        self.first_unit: Ints = arrays["first_unit"]
        self._starts: Ints = arrays["direct_starts"].astype(np.int64)
        self._sizes = np.diff(self._starts)
        self._terms, self._weights = arrays["direct_terms"], arrays["direct_weights"]
        self._features = (
            WordFeatures(names, arrays["feature_weights"], format_1.stem if is_format_1 else stem)
            if contents.settings["method"] == "default"
            else NounFeatures(names, format_1.stem if is_format_1 else singular)
        )
        self._network = session(files[stored.NETWORK])
        self.encoder = (
            Encoder(files[stored.ENCODER], files[stored.TOKENIZER].decode())
            if stored.ENCODER in files
            else None
        )

    def score(self, text: str) -> tuple[Floats, Floats]:
        """The score of each term before its bias, and that of each unit."""
        features, values = self._features.vector(text)
        inputs = {"features": features, "values": values}
        if self.encoder:
            inputs["sentence"] = self.encoder.encode(text)
        units = self._network.run(("units",), inputs)[0][0]
        scores = np.maximum.reduceat(units, self.first_unit)
        scores += self._direct(features, values)
        return scores, units

    def best_unit(self, term: int, units: Floats) -> int:
        first, *after = self.first_unit[term : term + 2].tolist()
        return int(first + units[first : after[0] if after else None].argmax())

    def _direct(self, features: Ints, values: Floats) -> Any:
        """A sparse product. scipy's own takes longer to set up than this takes to run."""
        sizes = self._sizes[features]
        places = (self._starts[features] + sizes - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(places))
        return np.bincount(self._terms[places], self._weights[places] * values.repeat(sizes), len(self.bias))
