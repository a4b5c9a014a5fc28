"""Whether a catalogue suits surprise scoring, in sentences."""

from collections.abc import Iterable, Iterator

import numpy as np

from serendex_models.errors import InputError
from serendex_models.surprise.evaluate.evaluation import SPLICES, SurpriseEvaluation, evaluate
from serendex_models.surprise.evaluate.metrics import auc, auc_interval
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.default_method import TITLE_WORDS
from serendex_models.surprise.train.examples import UNLABELLED, Example

SUITS = "This catalogue suits surprise scoring, as far as can be told without labels."
MAY_NOT_SUIT = "This catalogue may not suit surprise scoring. Read the highest texts before boosting by it."

# Each limit was set by hand, between the values of catalogues that work and of those that do not.
_USEFUL_AUC = 0.7
_CLEAR_SPLICE_AUC = 0.7
_ENOUGH_TEXTS = 5_000
_ENOUGH_OF_A_KIND = 50
_ENOUGH_COVERAGE = 0.6
_MOST_TOO_SHORT = 0.25
_THING_GAIN, _ENOUGH_WITH_THINGS = 0.7, 0.25


def verdict(evaluation: SurpriseEvaluation) -> list[str]:
    """The conclusion, then its reasons, then what the figures rest on."""
    doubts = list(_doubts(evaluation))
    conclusion = MAY_NOT_SUIT if doubts else SUITS
    if evaluation.is_labelled:
        conclusion = _by_labels(evaluation)
    fewest = min(len(side) for one in evaluation.comparisons for side in one.model)
    rough = f"An AUC here rests on only {fewest} texts of one kind, so take it as a rough guide."
    return [conclusion, *doubts, *([rough] if fewest < _ENOUGH_OF_A_KIND else []), _basis(evaluation)]


def training_verdict(model: SurpriseModel, examples: Iterable[Example], seed: int) -> list[str]:
    """The verdict on the examples that a model was trained on, of which only the held-out ones count."""
    unlabelled = (example._replace(label=UNLABELLED) for example in examples)
    try:
        return verdict(evaluate(model, unlabelled, baselines=False, seed=seed))
    except InputError:
        return [MAY_NOT_SUIT, "It has too few different texts to measure the model on."]


def _by_labels(evaluation: SurpriseEvaluation) -> str:
    scores = evaluation.comparisons[0].model
    area, (low, high) = auc(*scores), auc_interval(*scores)
    if low <= 0.5:
        finding = "These labels do not show that the score is better than chance"
    else:
        finding = f"The score agrees {'well' if area >= _USEFUL_AUC else 'only weakly'} with your labels"
    negatives, positives = map(len, scores)
    return (
        f"{finding}: AUC {area:.2f} (95% interval {low:.2f} to {high:.2f}), "
        f"on {positives:,} positives and {negatives:,} negatives."
    )


def _doubts(evaluation: SurpriseEvaluation) -> Iterator[str]:
    model, rows, corpus = evaluation.model, evaluation.rows, evaluation.corpus
    if (trained := model.summary.get("texts", _ENOUGH_TEXTS)) < _ENOUGH_TEXTS:
        yield f"The model learnt from only {trained:,} texts, so many ordinary pairs of words are new to it."
    if evaluation.coverage < _ENOUGH_COVERAGE:
        yield f"The model knows only {evaluation.coverage:.0%} of a text's words."
    if (too_short := rows.too_short / rows.read) > _MOST_TOO_SHORT:
        yield f"{too_short:.0%} of the texts have fewer than two known words. Add a field of text."
    if model.method == "svm":
        return
    for comparison in evaluation.comparisons:
        if comparison.name == SPLICES and (area := auc(*comparison.model)) < _CLEAR_SPLICE_AUC:
            yield f"The texts have no clear subjects: splices are found with an AUC of only {area:.2f}."
    if np.median(corpus.lengths) > TITLE_WORDS:
        yield "The texts are long, so the score finds a change of subject but not one odd word."
    elif model.scorer.signals and model.summary.get("encoder"):
        things = corpus.keep(model.scorer.signals.gains[corpus.ids] > _THING_GAIN).lengths
        if (share := np.mean(things >= 2)) < _ENOUGH_WITH_THINGS:
            yield f"Only {share:.0%} of the texts name two concrete things, and those are what can clash."


def _basis(evaluation: SurpriseEvaluation) -> str:
    rows = evaluation.rows
    basis = f"Measured on {len(evaluation.texts):,} of {rows.read:,} texts."
    if others := rows.read - rows.trained_on - len(evaluation.texts):
        basis += f" {others:,} had too few known words, or were not sampled."
    if not len(evaluation.model.tables.trained_on):
        return f"{basis} This model does not record its training texts, which flatter it: measure on others."
    if rows.trained_on:
        return f"{basis} {rows.trained_on:,} that the model was trained on were left out."
    return basis
