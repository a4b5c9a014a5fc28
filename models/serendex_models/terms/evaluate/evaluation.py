"""Measures a terms model on labelled rows, beside BM25 and the paper's rivals."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.progress import bar, log
from serendex_models.terms.runtime import Flags, Floats, Ints
from serendex_models.terms.sources.glossary import sampled
from serendex_models.terms.suggester import Suggester, Suggestion
from serendex_models.terms.words import clean, key

OURS = "Serendex"
TOPS = (1, 5, 10)
MAX_ROWS = 10_000
_TYPED_ROWS = 500
_TYPED_LENGTHS = (5, 10, 15, 20, 30, 40, 60, 80, 120)
_RIVAL_TERMS, _RIVAL_ROWS, _RBF_TERMS = 3_000, 20_000, 500
_BINS = 10

Scores = Callable[[Sequence[str]], Floats]


@dataclass(frozen=True)
class Results:
    rows: int
    unknown: int
    """Rows whose term the model does not have. They count as misses."""
    answered: float
    """The share of rows for which the default says anything."""
    accuracy: dict[str, dict[int, float]]
    typing: dict[str, dict[int, float]]
    """Accuracy by the number of characters typed."""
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
            "rows": self.rows,
            "unknown_terms": self.unknown,
            "answered": round(self.answered, 3),
            "calibration_error": round(self.calibration_error, 3),
            "accuracy": {
                method: {f"top_{top}": round(share, 3) for top, share in shares.items()}
                for method, shares in self.accuracy.items()
            },
        }


def evaluate(suggester: Suggester, rows: Iterable[tuple[str, str]], *, rivals: bool = True) -> Results:
    """`rows` are (term, text). The other methods learn from the descriptions that the model keeps."""
    require("train", "evaluating a terms model")
    from serendex_models.terms.evaluate.bm25 import BM25

    some = sampled(
        ((key(term), clean(text)) for term, text in rows if term.strip() and text), MAX_ROWS, seed=0
    )
    places = {key(term): place for place, term in enumerate(suggester.terms)}
    truths = np.array([places.get(term, -1) for term, _ in some])
    if not (truths >= 0).any():
        raise InputError("no row has both a text and one of the model's terms; check --term and --text")
    terms, texts = [term for term, _ in some], [text for _, text in some]
    answers = guesses(suggester, texts)
    bm25 = BM25(suggester.terms, suggester.descriptions()).scores
    methods = {"BM25": bm25, **dict(_paper_rivals(suggester) if rivals else ())}
    ranks = {OURS: ranks_among(answers, terms)} | {
        name: _ranks_by(scores, texts, truths) for name, scores in methods.items()
    }
    few = sampled(range(len(some)), _TYPED_ROWS, seed=0)
    return Results(
        rows=len(some),
        unknown=int((truths < 0).sum()),
        answered=float(np.mean([bool(found) for found in suggester.suggest_all(texts, top=1)])),
        accuracy={name: {top: float((found < top).mean()) for top in TOPS} for name, found in ranks.items()},
        typing=_typing(suggester, bm25, [some[row] for row in few], truths[few]),
        calibration=list(_bands(answers, ranks[OURS] == 0)),
        confused=_confused(some, answers),
    )


def guesses(suggester: Suggester, texts: Sequence[str]) -> list[list[Suggestion]]:
    answers = suggester.suggest_all(texts, top=max(TOPS), min_confidence=0)
    return list(bar("Suggesting", answers, total=len(texts), unit="texts"))


def ranks_among(answers: Sequence[Sequence[Suggestion]], terms: Sequence[str]) -> Ints:
    """How many suggestions come before the right one, or the length of a full list if it is absent."""
    places = (
        (place for place, one in enumerate(found) if key(one.term) == key(term))
        for found, term in zip(answers, terms, strict=True)
    )
    return np.array([next(found, max(TOPS)) for found in places])


def _ranks_by(scores: Scores, texts: Sequence[str], truths: Ints) -> Ints:
    """The same for a rival. Of tied terms, the earlier comes first."""
    ranks = []
    for start in range(0, len(texts), 200):
        for row, truth in zip(scores(texts[start : start + 200]), truths[start:], strict=False):
            hit = truth >= 0 and np.isfinite(row[truth])
            ranks.append((row > row[truth]).sum() + (row[:truth] == row[truth]).sum() if hit else max(TOPS))
    return np.array(ranks)


def _paper_rivals(suggester: Suggester) -> Iterator[tuple[str, Scores]]:
    """On the paper's features, each with one ordinary setting."""
    from serendex_models.terms.design import Design
    from serendex_models.terms.paper import baselines
    from serendex_models.terms.paper.networks import Setting, Trainer
    from serendex_models.terms.paper.training import Task
    from serendex_models.terms.train.network import seeded

    count, rows = len(suggester.terms), suggester.descriptions()
    if count > _RIVAL_TERMS or len(rows) > _RIVAL_ROWS:
        log.info("The paper's rivals are left out: they are too slow for this many terms")
        return
    log.info("Training the paper's rivals")
    task = Task(rows)
    with seeded(0):
        mlp = Trainer(task.features, count).fit(Setting(Design(pretrain=False)), task.features, task.terms)
    fitted = {
        "Naive Bayes": baselines.naive_bayes((0.01, False), task.features, task.terms),
        "MLP": mlp.scores,
        "Linear SVM": baselines.linear_svm(0.1, task.features, task.terms),
    }
    if count <= _RBF_TERMS:
        fitted["RBF SVM"] = baselines.rbf_svm((100, 0.01), task.features, task.terms)
    for name, scores in fitted.items():
        yield name, lambda texts, scores=scores: scores(task.matrix(texts))  # type: ignore[misc]


def _typing(
    suggester: Suggester, bm25: Scores, rows: list[tuple[str, str]], truths: Ints
) -> dict[str, dict[int, float]]:
    curves: dict[str, dict[int, float]] = {f"{OURS}, top 5": {}, f"{OURS}, top 1": {}, "BM25, top 5": {}}
    for length in _TYPED_LENGTHS:
        texts = [text[:length] for _, text in rows]
        ours = ranks_among(guesses(suggester, texts), [term for term, _ in rows])
        for curve, hits in zip(
            curves.values(), (ours < 5, ours < 1, _ranks_by(bm25, texts, truths) < 5), strict=True
        ):
            curve[length] = float(hits.mean())
        if all(len(text) <= length for _, text in rows):
            break
    return curves


def _bands(answers: Sequence[Sequence[Suggestion]], right: Flags) -> Iterator[tuple[float, float, int]]:
    confidences = np.array([found[0].confidence if found else 0 for found in answers])
    bands = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    for inside in (bands == band for band in np.unique(bands)):
        yield float(confidences[inside].mean()), float(right[inside].mean()), int(inside.sum())


def _confused(
    rows: list[tuple[str, str]], answers: Sequence[Sequence[Suggestion]]
) -> list[tuple[str, str, int, str]]:
    wrong = [
        ((term, found[0].term), text)
        for (term, text), found in zip(rows, answers, strict=True)
        if found and key(found[0].term) != term
    ]
    examples = dict(wrong)
    return [
        (*pair, count, examples[pair]) for pair, count in Counter(pair for pair, _ in wrong).most_common(20)
    ]
