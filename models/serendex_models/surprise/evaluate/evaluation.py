"""Measure a model on a user's texts, with or without labels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from serendex_models.errors import InputError
from serendex_models.progress import bar
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.evaluate.baselines import rivals, variants
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.scoring import each_text, word_topic_counts
from serendex_models.surprise.tables import SIMILARITY_ONE
from serendex_models.surprise.train.corruptions import splice, swap
from serendex_models.surprise.train.groups import Groups, number_groups
from serendex_models.surprise.train.sampling import Example, draw
from serendex_models.surprise.train.supervised import UNLABELLED, check_labels
from serendex_models.surprise.vocabulary import UNKNOWN, is_wordlike

MAX_TEXTS = 20_000
_MAX_CHARACTERS = 5_000_000
_MIN_TEXTS = 20
_UNKNOWN_WORDS = 30

MODEL = "This model"

Scores = tuple[Floats, Floats]
"""Of the ordinary texts, and of the surprising ones."""


@dataclass(frozen=True)
class Trial:
    """One set of ordinary and surprising texts, scored in every way."""

    name: str
    description: str
    model: Scores
    variants: dict[str, Scores]
    rivals: dict[str, Scores]

    @property
    def scores(self) -> dict[str, Scores]:
        return {MODEL: self.model, **self.variants, **self.rivals}


@dataclass(frozen=True)
class Evaluation:
    model: SurpriseModel
    texts: list[str]
    scores: Floats
    trials: list[Trial]
    coverage: float
    length_correlation: float
    unknown_words: list[tuple[str, int]]


def evaluate(model: SurpriseModel, examples: Iterable[Example], *, seed: int = 0) -> Evaluation:
    """Labelled examples are judged by their labels. Without any, surprises are made from the texts."""
    sample, _ = draw(examples, texts=MAX_TEXTS, characters=_MAX_CHARACTERS, seed=seed)
    texts = [example.text for example in sample]
    known, totals = model.vocabulary.encode(texts)
    usable = np.flatnonzero(known.is_varied())
    if len(usable) < _MIN_TEXTS:
        raise InputError(
            f"only {len(usable)} of {len(texts)} texts have two words that the model knows; "
            f"give at least {_MIN_TEXTS}, of the kind that it was trained on"
        )
    labels = np.array([example.label for example in sample])
    if (labels != UNLABELLED).any():
        check_labels(labels)
        sides = [known.take(np.flatnonzero(labels == label)) for label in (0, 1)]
        trials = [compare(model, "Labels", "Texts labelled 1, against texts labelled 0.", *sides)]
    else:
        groups = Groups(number_groups(sample[text].group for text in usable))
        trials = _made_up_trials(model, known.take(usable), groups, np.random.default_rng(abs(seed)))
    scores = model.score_words(known)
    coverage = float(np.mean(known.lengths[totals > 0] / totals[totals > 0]))
    return Evaluation(
        model, texts, scores, trials, coverage, rank_correlation(scores, totals), _unknown_words(model, texts)
    )


def compare(model: SurpriseModel, name: str, description: str, ordinary: Corpus, surprising: Corpus) -> Trial:
    """The variants and the rivals are computed from the model's own topics."""
    topics = model.tables.topics
    given = word_topic_counts(topics), topics.similarity / SIMILARITY_ONE, topics.alphas, topics.beta
    families = [
        {
            label: (each_text(ordinary, measure), each_text(surprising, measure))
            for label, measure in bar(name, family(*given).items(), unit="measures")
        }
        for family in (variants, rivals)
    ]
    return Trial(name, description, (model.score_words(ordinary), model.score_words(surprising)), *families)


def rank_correlation(scores: Floats, lengths: Ints) -> float:
    """Spearman's; 0 where either side is constant."""
    return float(spearmanr(scores, lengths).statistic) if np.ptp(scores) and np.ptp(lengths) else 0.0


def _made_up_trials(
    model: SurpriseModel, corpus: Corpus, groups: Groups, rng: np.random.Generator
) -> list[Trial]:
    texts = np.arange(len(corpus))
    grouped = texts[groups.has_mate(texts)]
    if len(grouped) >= _MIN_TEXTS:
        description = "Halves of two texts from different groups, against halves of two from the same group."
        first = corpus.take(grouped)
        ordinary = splice(first, corpus.take(groups.mates(grouped, rng)))
        spliced = splice(first, corpus.take(groups.strangers(grouped, rng)))
    else:
        description = "Halves of two random texts, against whole texts."
        ordinary, spliced = corpus, splice(corpus, corpus.take(np.roll(texts, 1)))
    importance = model.scorer.paper.importance
    entering = importance * np.sqrt(np.bincount(corpus.ids, minlength=len(importance)))
    swapped = swap(corpus, importance, entering, np.zeros((len(importance), 1)), rng)
    return [
        compare(model, "Splices", description, ordinary, spliced),
        compare(
            model, "Swaps", "Texts with one word replaced at random, against whole texts.", corpus, swapped
        ),
    ]


def _unknown_words(model: SurpriseModel, texts: list[str]) -> list[tuple[str, int]]:
    """Only words that a model could know, so that the list says what further training would add."""
    counts = Counter(model.vocabulary.pieces(texts))
    pieces = list(counts)
    unknown = (pieces[at] for at in np.flatnonzero(model.vocabulary.number(pieces) == UNKNOWN))
    words = Counter({word: counts[piece] for piece in unknown if is_wordlike(word := piece.decode())})
    return words.most_common(_UNKNOWN_WORDS)
