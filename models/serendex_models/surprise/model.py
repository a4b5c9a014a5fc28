"""A trained surprise model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import chunked, sliced

from serendex_models import folder
from serendex_models.errors import InputError
from serendex_models.sampling import as_texts
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.explanation import WORDS_PER_TOPIC, Explainer, Explanation
from serendex_models.surprise.fingerprints import is_in_filter
from serendex_models.surprise.grades import grades_of, overruled
from serendex_models.surprise.scoring import Scorer, calibrate
from serendex_models.surprise.tables import Tables
from serendex_models.surprise.vocabulary import Vocabulary

KIND = "surprise"

DIGITS = 6
"""Decimal places of the numbers in the `surprise` object."""

TOPIC_DIGITS = 4
"""Those of `surprise.topics`, of which a rank feature keeps only nine bits."""

_BATCH_CHARACTERS = 2_000_000
_BATCH_TEXTS = 20_000


class SurpriseModel:
    """Scores texts by how unexpected their words are together. It never changes, so threads can share it.

    Get one from `train_surprise` or `SurpriseModel.load`.

    Attributes:
        fields: The fields of a document that hold its text.
        summary: Facts about the training, such as the number of texts.
    """

    def __init__(self, tables: Tables, *, fields: Sequence[str], summary: Mapping[str, Any]) -> None:
        self.tables = tables
        self.fields = tuple(fields)
        self.summary = dict(summary)
        self._format = folder.FORMAT

    @classmethod
    def load(cls, path: folder.Location) -> "SurpriseModel":
        """Open a saved model, of this or an earlier format.

        Args:
            path: The model's folder.

        Returns:
            The model.

        Raises:
            ModelError: The folder is missing, damaged, of another kind or of a newer format.
        """
        manifest = folder.read(path, KIND)
        files = {name: (Path(path) / name).read_bytes() for name in manifest.files}
        tables = Tables.from_files(files, manifest.format)
        model = cls(tables, fields=manifest.settings["fields"], summary=manifest.summary)
        # Indices name a model by the hash of its files, so a loaded model keeps them as they were.
        model._files, model._format, model.id = files, manifest.format, manifest.id
        return model

    def save(self, path: folder.Location) -> None:
        """Write the model, atomically.

        Args:
            path: A folder that is new, is empty or holds a model to replace.

        Raises:
            InputError: The path holds something other than a model.
        """
        folder.write(
            path,
            KIND,
            settings=self._settings(),
            summary=self.summary,
            files=self._files,
            format_version=self._format,
        )

    @cached_property
    def id(self) -> str:
        """The hash of the model's content, which `surprise.model` holds."""
        return folder.content_id(KIND, self._settings(), self._files)

    @property
    def method(self) -> str:
        """One of "default", "paper" and "svm"."""
        return "svm" if self.tables.svm else "default" if self.tables.clash else "paper"

    @property
    def topic_count(self) -> int:
        """The length of the mixture vector."""
        return len(self.tables.topics.prior)

    @property
    def coverage(self) -> float:
        """The mean share of known words in texts that training had not seen."""
        return float(self.summary["coverage"])

    @cached_property
    def topic_words(self) -> list[list[str]]:
        """The words that name each topic."""
        return [[self.tables.words[word] for word in top[:WORDS_PER_TOPIC]] for top in self._explainer.tops]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tables.words, self.tables.forms, self.tables.ignored)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.tables.topics, self.tables.clash, self.tables.svm)

    def score(self, texts: Iterable[str | None]) -> list[float]:
        """How surprising each text is.

        Args:
            texts: Any iterable of strings. None and NaN count as empty texts.

        Returns:
            For each text, the share of texts like the training ones that are less surprising. A text with
            fewer than two different known words or phrases scores 0.

        Raises:
            InputError: `texts` is a lone string, or holds something other than strings.
        """
        return [score for known, _ in self._read(texts) for score in self.score_words(known).tolist()]

    def annotate(self, texts: Iterable[str | None], dense: bool = False) -> list[dict[str, Any]]:
        """The `surprise` object of each text.

        Args:
            texts: As for `score`.
            dense: Add `vector`, the whole mixture vector.

        Returns:
            For each text `score`, `rank`, `topics`, `coverage` and `model`, without the values that an
            engine would reject, such as a rank of 0.

        Raises:
            InputError: As for `score`.
        """
        return [found for known, totals in self._read(texts) for found in self._objects(known, totals, dense)]

    def explain(self, text: str) -> Explanation:
        """Score one text, and name the two things that clash in it, if any do.

        Args:
            text: The text.

        Returns:
            The score, the words with their weights and places, and the sides of the clash.

        Raises:
            InputError: `text` is not a string.
        """
        if not isinstance(text, str):
            raise InputError(f"text must be one string and is a {type(text).__name__}; pass a string")
        return self._explainer.explain(text, self.score([text])[0])

    def scored_words(self, known: Corpus) -> Corpus:
        """What counts of texts that `vocabulary` has encoded: phrases are joined, and repeats dropped."""
        return self.vocabulary.with_phrases(known).without_repeats(self.tables.window)

    def score_words(self, known: Corpus) -> Floats:
        """`score`, for texts that `vocabulary` has encoded."""
        return self._score(self.scored_words(known))

    def __repr__(self) -> str:
        return f"<SurpriseModel {self.id}: {self.method}, {len(self.tables.words):,} words>"

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return self.tables.to_files()

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.tables, self.vocabulary, self.scorer)

    def _settings(self) -> dict[str, Any]:
        return {"fields": list(self.fields), "method": self.method}

    def _read(self, texts: Iterable[str | None]) -> Iterator[tuple[Corpus, Ints]]:
        """Encoded batches of bounded size, so that memory does not grow with the input."""
        for batch in chunked(as_texts(texts), _BATCH_TEXTS):
            parts = 1 + sum(map(len, batch)) // _BATCH_CHARACTERS
            yield from map(self.vocabulary.encode, sliced(batch, -(-len(batch) // parts)))

    def _score(self, corpus: Corpus) -> Floats:
        trained_on = is_in_filter(self.tables.trained_on, corpus)
        raw, lengths = corpus.measure(self.scorer.raw), self.vocabulary.word_counts(corpus)
        scores = calibrate(self.tables.calibration, raw, lengths, trained_on)
        if self.tables.graded:
            scores = overruled(scores, grades_of(self.tables.graded, corpus))
        return np.where(corpus.is_varied(), scores, 0).round(DIGITS)

    def _objects(self, known: Corpus, totals: Ints, dense: bool) -> Iterator[dict[str, Any]]:
        corpus = self.scored_words(known)
        mixtures = corpus.measure(self.scorer.paper.mixture, self.topic_count, shortest=1)
        mixtures /= np.maximum(mixtures.sum(axis=1, keepdims=True), 1e-30)
        strongest = np.argsort(-mixtures, axis=1, kind="stable")[:, : self.tables.topics.strongest]
        weights = np.maximum(
            np.take_along_axis(mixtures, strongest, axis=1).round(TOPIC_DIGITS), 1 / 10**TOPIC_DIGITS
        )
        names = np.array([str(topic) for topic in range(self.topic_count)], dtype=object)[strongest]
        coverages = np.where(totals > 0, known.lengths / np.maximum(totals, 1), -1).round(DIGITS)
        # A text that is one phrase has no score, but it has a subject.
        has_topics = known.is_varied() & (corpus.lengths > 0)
        columns = self._score(corpus), has_topics, names, weights, coverages
        for row, (score, has_subject, topics, shares, coverage) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        ):
            found: dict[str, Any] = {"score": score}
            if score:
                found["rank"] = score
            if has_subject:
                found["topics"] = dict(zip(topics, shares, strict=True))
                if dense:
                    found["vector"] = mixtures[row].round(DIGITS).tolist()
            if coverage >= 0:
                found["coverage"] = coverage
            found["model"] = self.id
            yield found
