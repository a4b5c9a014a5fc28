"""A trained surprise model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from serendex_models import folder
from serendex_models.errors import InputError
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.explanation import WORDS_PER_TOPIC, Explanation, explain, top_words
from serendex_models.surprise.scoring import Scorer, calibrate, each_text
from serendex_models.surprise.tables import Tables
from serendex_models.surprise.vocabulary import Vocabulary

KIND = "surprise"

STRONGEST_TOPICS = 8
"""How many topics `surprise.topics` holds."""

DIGITS = 6
"""Decimal places of the numbers in the `surprise` object."""

_BATCH_TEXTS = 20_000
_BATCH_CHARACTERS = 2_000_000


class SurpriseModel:
    """Scores texts by how unexpected their words are together. It never changes, so threads can share it."""

    def __init__(self, tables: Tables, *, fields: Sequence[str], summary: Mapping[str, Any]) -> None:
        self.tables = tables
        self.fields = tuple(fields)
        self.summary = dict(summary)

    @classmethod
    def load(cls, path: folder.Location) -> "SurpriseModel":
        manifest = folder.read(path, KIND)
        tables = Tables.from_files({name: (Path(path) / name).read_bytes() for name in manifest.files})
        model = cls(tables, fields=manifest.settings["fields"], summary=manifest.summary)
        # Indices name the model by this id, so it must not depend on how a later numpy writes arrays.
        model.id = manifest.id
        return model

    def save(self, path: folder.Location) -> None:
        folder.write(
            path, KIND, settings=self._settings(), summary=self.summary, files=self.tables.to_files()
        )

    @cached_property
    def id(self) -> str:
        return folder.content_id(KIND, self._settings(), self.tables.to_files())

    @property
    def method(self) -> str:
        return "svm" if self.tables.taste else "default" if self.tables.clash else "paper"

    @property
    def topic_count(self) -> int:
        return len(self.tables.topics.prior)

    @property
    def coverage(self) -> float:
        """The mean share of known words in texts that training had not seen."""
        return float(self.summary["coverage"])

    @cached_property
    def topic_words(self) -> list[list[str]]:
        """The words that name each topic."""
        return [[self.tables.words[word] for word in top[:WORDS_PER_TOPIC]] for top in self._top_words]

    @cached_property
    def _top_words(self) -> list[Ints]:
        return top_words(self.tables.topics)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tables.words)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.tables.topics, self.tables.clash, self.tables.taste)

    def score(self, texts: Iterable[str | None]) -> list[float]:
        """For each text, the share of training texts that are less surprising; 0 with nothing to judge."""
        return [score for corpus, _ in self._read(texts) for score in self.score_words(corpus).tolist()]

    def score_words(self, known: Corpus) -> Floats:
        """`score`, for texts that `vocabulary` has already encoded."""
        corpus = known.without_repeats(self.tables.window)
        raw = each_text(corpus, self.scorer.raw)
        scores = calibrate(self.tables.calibration, raw, corpus.lengths)
        return np.where(known.is_varied(), scores, 0).round(DIGITS)

    def annotate(self, texts: Iterable[str | None], dense: bool = False) -> list[dict[str, Any]]:
        """The `surprise` object of each text. Values that an engine would reject are left out."""
        return [
            found for corpus, totals in self._read(texts) for found in self._objects(corpus, totals, dense)
        ]

    def explain(self, text: str) -> Explanation:
        """Which words clash, what each weighs, and the topics on each side."""
        return explain(
            text, self.score([text])[0], self.vocabulary, self.tables, self.scorer, self._top_words
        )

    def __repr__(self) -> str:
        return f"<SurpriseModel {self.id}: {self.method}, {len(self.tables.words):,} words>"

    def _settings(self) -> dict[str, Any]:
        return {"fields": list(self.fields), "method": self.method}

    def _read(self, texts: Iterable[str | None]) -> Iterator[tuple[Corpus, Ints]]:
        return map(self.vocabulary.encode, _batches(texts))

    def _objects(self, known: Corpus, totals: Ints, dense: bool) -> Iterator[dict[str, Any]]:
        mixtures = each_text(
            known.without_repeats(self.tables.window), self.scorer.paper.mixture, self.topic_count
        )
        mixtures /= np.maximum(mixtures.sum(axis=1, keepdims=True), 1e-30)
        strongest = np.argsort(-mixtures, axis=1, kind="stable")[:, :STRONGEST_TOPICS]
        weights = np.maximum(np.take_along_axis(mixtures, strongest, axis=1).round(DIGITS), 10.0**-DIGITS)
        names = np.array([str(topic) for topic in range(self.topic_count)], dtype=object)[strongest]
        coverages = np.where(totals > 0, known.lengths / np.maximum(totals, 1), -1).round(DIGITS)
        columns = self.score_words(known), known.is_varied(), names, weights, coverages
        for row, (score, judged, topics, shares, coverage) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        ):
            found: dict[str, Any] = {"score": score}
            if score:
                found["rank"] = score
            if judged:
                found["topics"] = dict(zip(topics, shares, strict=True))
                if dense:
                    found["vector"] = mixtures[row].round(DIGITS).tolist()
            if coverage >= 0:
                found["coverage"] = coverage
            found["model"] = self.id
            yield found


def as_texts(texts: Iterable[object]) -> Iterator[str]:
    """The texts, with a missing one (None, or the NaN of a data frame) as empty."""
    if isinstance(texts, str | bytes):
        raise InputError("expected a list of texts and got one text; put it in a list")
    for text in texts:
        if isinstance(text, str):
            yield text
        elif text is None or (isinstance(text, float) and np.isnan(text)):
            yield ""
        else:
            raise InputError(f"expected texts and got a {type(text).__name__}; pass strings")


def _batches(texts: Iterable[str | None]) -> Iterator[list[str]]:
    """Lists of bounded size, so that memory does not grow with the input."""
    stream = as_texts(texts)
    while batch := list(islice(stream, _BATCH_TEXTS)):
        parts = 1 + sum(map(len, batch)) // _BATCH_CHARACTERS
        size = -(-len(batch) // parts)
        yield from (batch[at : at + size] for at in range(0, len(batch), size))
