"""Measures a terms model on descriptions of terms, beside its baselines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from more_itertools import chunked

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.terms.evaluate.baselines import Scores, bm25, slow_baselines
from serendex_models.terms.evaluate.common import (
    ENGINE,
    OURS,
    TOPS,
    Engine,
    Row,
    RowCounts,
    accuracy,
    answer_key,
    guesses,
    held_out,
    margin,
    ranks_among,
    shown,
    terms_of,
)
from serendex_models.terms.runtime import Flags
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.suggestion import Suggestion

TYPED_ROWS = 500
_TYPED_LENGTHS = (5, 10, 15, 20, 30, 40, 60, 80, 120)
_BANDS, _LISTED, _TEXTS_AT_ONCE = 10, 20, 200


@dataclass(frozen=True)
class DescriptionResults:
    model: str
    rows: RowCounts
    lacking: Counter[str]
    """The rows of each term that the model neither predicts nor reached by completion. They are misses."""
    answered: float
    """The share of rows for which the default says anything."""
    by_default: dict[str, float]
    """The accuracy that users get, where silence is a miss."""
    accuracy: dict[str, dict[str, float]]
    typing: dict[str, dict[int, float]]
    """The accuracy that users get, by the number of characters typed."""
    calibration: list[tuple[float, float, int]]
    """For each band of the first suggestion's confidence: its mean, the accuracy and the count."""
    confused: list[tuple[str, str, int, str]]
    """The right term, the one suggested, how often, and an example."""

    @property
    def calibration_error(self) -> float:
        gaps = sum(abs(confidence - right) * count for confidence, right, count in self.calibration)
        return gaps / max(sum(count for *_, count in self.calibration), 1)

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            **self.rows.summary(),
            "margin": margin(self.rows.measured),
            "unknown_terms": self.lacking.total(),
            "lacking_terms": [term for term, _ in self.lacking.most_common(_LISTED)],
            "answered": round(self.answered, 3),
            "accuracy_by_default": self.by_default,
            "calibration_error": round(self.calibration_error, 3),
            "accuracy": self.accuracy,
        }


def evaluate_descriptions(
    suggester: Suggester,
    rows: Iterable[Row | tuple[str, str]],
    *,
    engine: Engine | None = None,
    quick: bool = False,
) -> DescriptionResults:
    """`rows` are (term, text). Of the baselines, `quick` runs only BM25."""
    require("train", "evaluating a terms model")
    some, counts = held_out(suggester, (Row(*row) for row in rows), labelled=True)
    known = set(map(answer_key, suggester.terms))
    terms, texts = [row.term for row in some], [row.text for row in some]
    answers = guesses(suggester, texts)
    missed = ranks_among(terms_of(answers), terms) == max(TOPS)
    lacking = Counter(term for term in compress(terms, missed) if answer_key(term) not in known)
    if lacking.total() == len(some):
        raise InputError(
            "no row has both a text and one of the model's terms; check the columns of terms and of text"
        )
    by_default = shown(suggester, texts)
    by_words = bm25(suggester.terms, suggester.descriptions())
    baselines = {"BM25": by_words, **dict(() if quick else slow_baselines(suggester))}
    ranked = {OURS: terms_of(answers)} | {
        name: best_terms(suggester, one, texts) for name, one in baselines.items()
    }
    if engine:
        ranked[ENGINE] = engine(texts)
    ranks = {name: ranks_among(found, terms) for name, found in ranked.items()}
    return DescriptionResults(
        model=suggester.id,
        rows=counts,
        lacking=lacking,
        answered=float(np.mean([bool(found) for found in by_default])),
        by_default=accuracy(ranks_among(terms_of(by_default), terms)),
        accuracy={name: accuracy(found) for name, found in ranks.items()},
        typing=_typing(suggester, by_words, terms[:TYPED_ROWS], texts[:TYPED_ROWS]),
        calibration=list(_bands(answers, ranks[OURS] == 0)),
        confused=_confused(some, by_default),
    )


def best_terms(suggester: Suggester, scores: Scores, texts: Sequence[str]) -> list[list[str]]:
    """A baseline's suggestions. Of tied terms, the earlier comes first."""
    found = []
    for some in chunked(texts, _TEXTS_AT_ONCE):
        for row in scores(some):
            least = np.partition(row, -min(max(TOPS), len(row)))[-min(max(TOPS), len(row))]
            places = np.flatnonzero(np.isfinite(row) & (row >= least))
            best = places[np.argsort(-row[places], kind="stable")][: max(TOPS)]
            found.append([suggester.terms[place] for place in best])
    return found


def _typing(
    suggester: Suggester, by_words: Scores, terms: list[str], whole: list[str]
) -> dict[str, dict[int, float]]:
    curves: dict[str, dict[int, float]] = {f"{OURS}, top 5": {}, f"{OURS}, top 1": {}, "BM25, top 5": {}}
    for length in _TYPED_LENGTHS:
        texts = [text[:length] for text in whole]
        ours = ranks_among(terms_of(shown(suggester, texts)), terms)
        theirs = ranks_among(best_terms(suggester, by_words, texts), terms)
        for curve, hits in zip(curves.values(), (ours < 5, ours < 1, theirs < 5), strict=True):
            curve[length] = float(hits.mean())
        if texts == whole:
            break
    return curves


def _bands(answers: Sequence[Sequence[Suggestion]], right: Flags) -> Iterator[tuple[float, float, int]]:
    confidences = np.array([found[0].confidence if found else 0 for found in answers])
    bands = np.minimum(confidences * _BANDS, _BANDS - 1).astype(int)
    for inside in (bands == band for band in np.unique(bands)):
        yield float(confidences[inside].mean()), float(right[inside].mean()), int(inside.sum())


def _confused(rows: list[Row], answers: Sequence[Sequence[Suggestion]]) -> list[tuple[str, str, int, str]]:
    wrong = [
        ((term, found[0].term), text)
        for (term, text, _), found in zip(rows, answers, strict=True)
        if found and answer_key(found[0].term) != answer_key(term)
    ]
    examples = dict(wrong)
    return [
        (*pair, count, examples[pair])
        for pair, count in Counter(pair for pair, _ in wrong).most_common(_LISTED)
    ]
