"""The default method's tables of words and of pairs of words."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.divergence import Representations
from serendex_models.surprise.scoring import Signals
from serendex_models.surprise.tables import (
    BIAS_ONE,
    BLEND_ROWS,
    EVIDENCE,
    LEVELS,
    PAIR_ONE,
    SIGNALS,
    VECTOR_ONE,
    ClashTables,
    Topics,
    quantise,
)
from serendex_models.surprise.train.blend import PLAYFULNESS_WEIGHT, fit_blend, odd_row, with_thresholds
from serendex_models.surprise.train.dataset import GradedTexts, TrainingData, first_texts
from serendex_models.surprise.train.grading import learn_from_grades
from serendex_models.surprise.train.groups import FEW_UNGROUPED, NO_GROUP, Groups, fill_groups
from serendex_models.surprise.train.topics import LIGHT, learn_topics
from serendex_models.surprise.train.traits import Encode, Traits, kind_names, learn_traits
from serendex_models.surprise.train.vectors import learn_links, learn_subjects
from serendex_models.surprise.train.weights import FittedWeights, Weights

TITLE_WORDS = 32
"""A longer text is scored as prose, which costs less for each word."""

_REACH = 8  # enough for most titles to count every pair of their words

MAX_PAIRS = 150_000
"""Each takes four bytes of a pipeline. Ten times as many gave the same accuracy."""

_COMMON_SHARE, _COMMON_COUNT = 0.005, 5  # a word starts to be common at this share of the texts, plus this
_FOOD_KINDS = "dishes", "fruits", "seasonings", "staples", "sweets"
_FOOD_RANGE = 0.15, 0.6  # their share of all kinds: the most in a catalogue of goods, and that among foods
_LEAST_KNOWN_SHARE = 0.05
_PASSAGE_WORDS = 16  # a longer text is cut into passages, and words occur together if they share one
_MAX_WORDS = 3_000_000
_SMOOTHING = 0.5  # added to every count before its logarithm is taken


class Statistics(NamedTuple):
    """What is learnt from a corpus before any weight is applied."""

    traits: Traits
    subjects: Floats
    links: tuple[Floats, Floats]
    topics: Topics
    together: sparse.coo_array  # for each pair of words, the passages that hold both
    counts: Ints  # for each word, the passages that hold it
    held_groups: Groups

    @property
    def food_share(self) -> float:
        """From 0 for a catalogue of goods to 1 for one of foods, by the kinds of its words."""
        uses = dict(zip(kind_names(), self.counts @ self.traits.kinds, strict=True))
        del uses["fillers"], uses["names"]
        # A corpus in which few words have a kind, as in a language that the examples miss, counts as goods.
        total = max(sum(uses.values()), _LEAST_KNOWN_SHARE * self.counts.sum())
        return float(np.interp(sum(uses[kind] for kind in _FOOD_KINDS) / total, _FOOD_RANGE, [0, 1]))


def word_terms(corpus: Corpus, learnt: Statistics) -> dict[str, Floats]:
    """Per word: what the weights of its gain, freshness and playfulness multiply."""
    starts = np.bincount(corpus.ids[corpus.offsets[:-1]], minlength=len(learnt.counts))
    uses = np.bincount(corpus.ids, minlength=len(learnt.counts))
    return {
        "thing": np.log(learnt.traits.thing),
        "common": np.log1p(uses / (_COMMON_SHARE * len(corpus) + _COMMON_COUNT)),
        "first": -np.log1p(-starts / (uses + 2)),
        **dict(zip(kind_names(), learnt.traits.kinds.T, strict=True)),
    }


def learn_statistics(data: TrainingData, encode: Encode | None, rng: np.random.Generator) -> Statistics:
    words, corpus = data.word_list.words, data.corpus
    with ThreadPoolExecutor(1) as aside:
        traits = aside.submit(learn_traits, corpus, words, encode)
        links = aside.submit(learn_links, corpus, words, *rng.spawn(1))
        subjects = learn_subjects(corpus, Groups(data.groups), words, rng)
        groups = np.concatenate([data.groups, data.held_groups])
        if np.mean(groups == NO_GROUP) > FEW_UNGROUPED:
            groups = fill_groups(groups, corpus.plus(data.held), subjects, rng)
        topics = learn_topics(corpus, groups[: len(corpus)], len(words), LIGHT, rng)
    together, counts = _count_pairs(corpus, words)
    return Statistics(
        traits.result(),
        subjects,
        links.result(),
        topics,
        together,
        counts,
        Groups(groups[len(corpus) :]),
    )


def clash_tables(
    data: TrainingData,
    learnt: Statistics,
    fitted: FittedWeights,
    graded: GradedTexts | None,
    rng: np.random.Generator,
) -> ClashTables:
    weights = fitted.at(learnt.food_share)
    paper, typical = Representations.of(learnt.topics), first_texts(data.corpus)
    terms = word_terms(data.corpus, learnt)
    gain, freshness, playfulness = (
        np.sum([weight * terms[name] for name, weight in weights[part].items()], axis=0)
        for part in ("gain", "freshness", "playfulness")
    )
    playfulness *= np.where(playfulness > 0, np.exp(freshness), 1)
    playfulness -= np.average(playfulness, weights=learnt.counts)
    tables = _word_tables(learnt, weights, np.exp(gain).clip(max=1), playfulness)
    tables = with_thresholds(tables, paper, typical)
    if graded:
        signals, row = Signals(tables, paper), odd_row(weights)
        playfulness += learn_from_grades(
            *graded,
            typical,
            log_odds=lambda texts: texts.measure(signals.measure, len(SIGNALS)) @ row,
            features=np.hstack([learnt.traits.vectors, learnt.traits.kinds]),
            dilution=tables.dilution,
        )
        tables = replace(tables, playfulness=quantise(playfulness / PLAYFULNESS_WEIGHT, BIAS_ONE))
    return fit_blend(
        tables,
        paper,
        weights,
        typical=typical,
        held=data.held,
        groups=learnt.held_groups,
        window=data.window,
        rng=rng,
    )


def _word_tables(learnt: Statistics, weights: Weights, gains: Floats, playfulness: Floats) -> ClashTables:
    """The per-word and per-pair tables, with thresholds and a blend of zeros."""
    pair_keys, pair_levels = _pair_table(learnt.together, gains)
    return ClashTables(
        vectors=quantise(learnt.subjects, VECTOR_ONE),
        leads=quantise(learnt.links[0], LEVELS),
        follows=quantise(learnt.links[1], LEVELS),
        biases=np.zeros(len(gains), np.int8),
        gains=quantise(gains, LEVELS),
        anchors=_anchors(learnt.counts, learnt.traits),
        playfulness=quantise(playfulness / PLAYFULNESS_WEIGHT, BIAS_ONE),
        dilution=weights["odd"]["dilution"],
        pair_keys=pair_keys,
        pair_levels=pair_levels,
        reach=_REACH,
        title_words=TITLE_WORDS,
        odd_weights=np.array([weights["evidence"].get(name, 0.0) for name in EVIDENCE]),
        thing_gain=0.0,
        divergence_from=0.0,
        blend=np.zeros((len(BLEND_ROWS), len(SIGNALS))),
    )


def _anchors(counts: Ints, traits: Traits) -> Ints:
    """Highest for common things that end texts: those are the kinds of product, such as "cookies"."""
    strengths = np.sqrt(counts * traits.thing * traits.ending)
    return quantise(strengths / strengths.max(), LEVELS).clip(1)


def _count_pairs(corpus: Corpus, words: Sequence[str]) -> tuple[sparse.coo_array, Ints]:
    """For each pair, the passages that hold both, below the diagonal; and for each word, those that hold it.

    A phrase also counts for the words and shorter phrases in it, so that "sea salt" speaks for "salt".
    """
    kept = corpus.offsets[corpus.offsets <= _MAX_WORDS]
    places = np.arange(kept[-1])
    starts = np.flatnonzero((places - corpus.offsets[corpus.owners[places]]) % _PASSAGE_WORDS == 0)
    passages = Corpus(corpus.ids[places], np.append(starts, len(places)))
    holds = (passages.matrix(len(words)) @ _parts(words).matrix(len(words))).sign()
    together = holds.T @ holds
    return sparse.tril(together, k=-1, format="coo"), together.diagonal().astype(np.int64)


def _pair_table(together: sparse.coo_array, gains: Floats) -> tuple[Ints, Ints]:
    """`pair_keys` and `pair_levels`, for the pairs that matter most to a score.

    Each count is lowered by one, since a training text is no evidence that its own words go together.
    """
    repeated = together.data > 1
    higher, lower = together.row[repeated].astype(np.int64), together.col[repeated]
    keys, levels = higher * len(gains) + lower, np.log1p((together.data[repeated] - 1) / _SMOOTHING)
    kept = np.lexsort((keys, -levels * gains[higher] * gains[lower]))[:MAX_PAIRS]
    kept = kept[np.argsort(keys[kept])]
    return keys[kept].astype(np.int32), quantise(levels[kept], PAIR_ONE)


def _parts(words: Sequence[str]) -> Corpus:
    """For each word or phrase: itself, and every word and phrase that it holds."""
    numbers = {word: number for number, word in enumerate(words)}
    parts = []
    for pieces in map(str.split, words):
        runs = (" ".join(pieces[start:stop]) for stop in range(len(pieces) + 1) for start in range(stop))
        parts.append([numbers[run] for run in runs if run in numbers])
    return Corpus.of_lengths(np.concatenate(parts), np.array([len(own) for own in parts]))
