"""Measure a model on a user's texts, with or without labels."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from more_itertools import constrained_batches
from scipy.stats import spearmanr

from serendex_models.errors import InputError
from serendex_models.progress import bar
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.divergence import word_topic_counts
from serendex_models.surprise.evaluate.baselines import other_measures, variants
from serendex_models.surprise.fingerprints import is_in_filter
from serendex_models.surprise.grades import UNGRADED, grades_of
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.tables import SIMILARITY_ONE
from serendex_models.surprise.train.corruptions import splice, swap
from serendex_models.surprise.train.examples import UNLABELLED, Example, sample_examples
from serendex_models.surprise.train.groups import Groups, number_groups
from serendex_models.surprise.train.supervised import MIN_LABELS, check_labels
from serendex_models.surprise.vocabulary import UNKNOWN, is_wordlike

MAX_TEXTS = 20_000
_MAX_CHARACTERS = 5_000_000
_BATCH_CHARACTERS = 1_000_000
_MIN_TEXTS = 20
_UNKNOWN_WORDS = 30

MODEL = "This model"
SPLICES = "Splices"

Scores = tuple[Floats, Floats]
"""Of the ordinary texts, and of the surprising ones."""

_Trial = tuple[str, str, Corpus, Corpus]  # a name, a description, ordinary texts and surprising ones


@dataclass(frozen=True)
class Comparison:
    """One set of ordinary and surprising texts, scored in every way."""

    name: str
    description: str
    model: Scores
    variants: dict[str, Scores]
    baselines: dict[str, Scores]

    @property
    def scores(self) -> dict[str, Scores]:
        return {MODEL: self.model, **self.variants, **self.baselines}


@dataclass
class RowCounts:
    """Of all rows that have a text."""

    read: int = 0
    too_short: int = 0  # with fewer than two different known words or phrases
    trained_on: int = 0  # left out, because the model was trained on the same words


@dataclass(frozen=True)
class SurpriseEvaluation:
    model: SurpriseModel
    rows: RowCounts
    texts: list[str]
    corpus: Corpus  # the texts' scored words
    scores: Floats
    is_labelled: bool
    comparisons: list[Comparison]
    coverage: float
    length_correlation: float
    unknown_words: list[tuple[str, int]]


def evaluate(
    model: SurpriseModel,
    examples: Iterable[Example],
    *,
    labelled: bool = False,
    baselines: bool = True,
    seed: int = 0,
) -> SurpriseEvaluation:
    """With `labelled`, the model is judged by the examples' labels. Otherwise surprises are made up.

    With `baselines`, the paper's measures are computed too, which takes most of the time.
    """
    rows = RowCounts()
    sample, _ = sample_examples(
        _fair_examples(model, examples, rows), texts=MAX_TEXTS, characters=_MAX_CHARACTERS, seed=seed
    )
    texts = [example.text for example in sample]
    known, totals = model.vocabulary.encode(texts)
    corpus = model.scored_words(known)
    _check_size(int(corpus.is_varied().sum()), rows)
    if labelled:
        trials = _labelled_trials(model, known, np.array([example.label for example in sample]), rows)
    else:
        groups = Groups(number_groups(example.group for example in sample))
        trials = _made_up_trials(model, known, groups, np.random.default_rng(abs(seed)))
    scores = model.score_words(known)
    return SurpriseEvaluation(
        model,
        rows,
        texts,
        corpus,
        scores,
        labelled,
        [compare(model, *trial, baselines=baselines) for trial in trials],
        coverage=float(np.mean(known.lengths[totals > 0] / totals[totals > 0])),
        length_correlation=rank_correlation(scores, totals),
        unknown_words=_unknown_words(model, texts),
    )


def compare(
    model: SurpriseModel,
    name: str,
    description: str,
    ordinary: Corpus,
    surprising: Corpus,
    *,
    baselines: bool = True,
) -> Comparison:
    """Both corpora are as `model.vocabulary` encodes them. All measures use the model's own topics."""
    own = model.score_words(ordinary), model.score_words(surprising)
    if not baselines:
        return Comparison(name, description, own, {}, {})
    topics = model.tables.topics
    given = word_topic_counts(topics), topics.similarity / SIMILARITY_ONE, topics.alphas, topics.beta
    negatives, positives = model.scored_words(ordinary), model.scored_words(surprising)
    families = [
        {
            label: (negatives.measure(measure), positives.measure(measure))
            for label, measure in bar(name, family(*given).items(), unit="measures")
        }
        for family in (variants, other_measures)
    ]
    return Comparison(name, description, own, *families)


def rank_correlation(scores: Floats, lengths: Ints) -> float:
    """Spearman's; 0 where either side is constant."""
    return float(spearmanr(scores, lengths).statistic) if np.ptp(scores) and np.ptp(lengths) else 0.0


def _fair_examples(model: SurpriseModel, examples: Iterable[Example], rows: RowCounts) -> Iterator[Example]:
    """The examples that can be scored and were not trained on, counted in `rows` as they pass.

    A labelled row is a fair test of a model that never saw the label, so only an SVM loses those. A text
    whose grade the model holds is never one.
    """
    for batch in constrained_batches(examples, _BATCH_CHARACTERS, get_len=lambda example: len(example.text)):
        corpus = model.scored_words(model.vocabulary.encode([example.text for example in batch])[0])
        is_labelled = np.array([example.label != UNLABELLED for example in batch])
        is_short = ~corpus.is_varied()
        is_seen = is_in_filter(model.tables.trained_on, corpus) & ~is_short
        is_seen &= ~is_labelled | (model.method == "svm")
        is_seen |= (grades_of(model.tables.graded, corpus) != UNGRADED) & ~is_short
        rows.read += len(batch)
        rows.too_short += int(is_short.sum())
        rows.trained_on += int(is_seen.sum())
        yield from (batch[at] for at in np.flatnonzero(~is_seen & (is_labelled | ~is_short)))


def _check_size(usable: int, rows: RowCounts) -> None:
    if usable >= _MIN_TEXTS:
        return
    if rows.trained_on >= _MIN_TEXTS:
        raise InputError(
            f"the model was trained on {rows.trained_on:,} of these {rows.read:,} texts, "
            f"which would flatter it; give at least {_MIN_TEXTS} others"
        )
    raise InputError(
        f"only {usable} of {rows.read:,} texts are new to the model and have two words that it knows; "
        f"give at least {_MIN_TEXTS}, of the kind that it was trained on"
    )


def _labelled_trials(model: SurpriseModel, known: Corpus, labels: Floats, rows: RowCounts) -> list[_Trial]:
    """Any grade above 0 against 0, and the highest grade alone where there are enough of it."""
    if (labels == UNLABELLED).all():
        unseen = " that the model was not trained on" if model.method == "svm" and rows.trained_on else ""
        raise InputError(f"the `label` column is empty in every row{unseen}; fill it in, or leave it out")
    check_labels(labels)
    ordinary, highest = known.take(np.flatnonzero(labels == 0)), labels.max()
    positives = {"Labels": ("above 0", labels > 0)}
    if MIN_LABELS <= np.count_nonzero(labels == highest) < np.count_nonzero(labels > 0):
        positives[f"Grade {highest:g}"] = f"{highest:g}", labels == highest
    return [
        (
            name,
            f"Texts labelled {label}, against texts labelled 0.",
            ordinary,
            known.take(np.flatnonzero(chosen)),
        )
        for name, (label, chosen) in positives.items()
    ]


def _made_up_trials(
    model: SurpriseModel, corpus: Corpus, groups: Groups, rng: np.random.Generator
) -> list[_Trial]:
    texts = np.arange(len(corpus))
    grouped = texts[groups.has_peer(texts)]
    if len(grouped) >= _MIN_TEXTS:
        description = "Halves of two texts from different groups, against halves of two from the same group."
        first = corpus.take(grouped)
        ordinary = splice(first, corpus.take(groups.peers(grouped, rng)))
        spliced = splice(first, corpus.take(groups.outsiders(grouped, rng)))
    else:
        description = "Halves of two random texts, against whole texts."
        ordinary, spliced = corpus, splice(corpus, corpus.take(np.roll(texts, 1)))
    importance = model.scorer.paper.importance
    swapped = swap(corpus, importance * np.sqrt(np.bincount(corpus.ids, minlength=len(importance))), rng)
    return [
        (SPLICES, description, ordinary, spliced),
        ("Swaps", "Texts with one word replaced at random, against whole texts.", corpus, swapped),
    ]


def _unknown_words(model: SurpriseModel, texts: list[str]) -> list[tuple[str, int]]:
    """Only words that a model could know, so that the list says what further training would add."""
    counts = Counter(model.vocabulary.pieces(texts))
    pieces = list(counts)
    unknown = (pieces[at] for at in np.flatnonzero(model.vocabulary.number(pieces) == UNKNOWN))
    words = Counter({word: counts[piece] for piece in unknown if is_wordlike(word := piece.decode())})
    return words.most_common(_UNKNOWN_WORDS)
