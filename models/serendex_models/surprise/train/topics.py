"""The topic model: Gibbs-sampled LDA on pools of short texts, and the paper's topic similarity."""

import warnings
from typing import NamedTuple

import numpy as np

from serendex_models.progress import bar
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.tables import SIMILARITY_ONE, Topics

ALPHA, BETA = 10, 1.0
"""The paper's smoothing of equation 1 and of Definition 3."""

# Topics are most of what a score adds to an index, and eight find hardly better neighbours than four.
_STRONGEST = 4
_MIN_TOPICS = 4
_LARGEST_POOL = 50
_POOLS_PER_TOPIC = 8
_SWEEPS_PER_CALL = 10


class Budget(NamedTuple):
    """Upper limits. Below them, the topic count and the pool size follow from the corpus."""

    topics: int
    tokens: int
    sweeps: int
    topics_per_word: int
    workers: int  # fixed, not the number of cores, because the sampler's result depends on it


FULL = Budget(topics=200, tokens=3_000_000, sweeps=200, topics_per_word=200, workers=2)
"""For the methods that have nothing but the topics to go by."""

LIGHT = Budget(topics=40, tokens=1_500_000, sweeps=60, topics_per_word=6, workers=1)
"""For the default method, where each topic costs time on every indexed document and adds little accuracy.

With so few topics, a second worker spends its time waiting for the first.
"""


def learn_topics(
    corpus: Corpus, groups: Ints, words: int, budget: Budget, rng: np.random.Generator
) -> Topics:
    texts = rng.permutation(len(corpus))
    texts = texts[np.cumsum(corpus.lengths[texts]) <= budget.tokens]
    count = int(np.clip(corpus.lengths[texts].sum() ** 0.5 / 4, _MIN_TOPICS, budget.topics))
    pools = pool(corpus.take(texts), groups[texts], count)
    word_counts, pool_counts = _sample(pools, words, count, budget, int(rng.integers(2**31)))
    return _compact(word_counts, topic_similarity(pool_counts), budget.topics_per_word)


def topic_similarity(document_counts: Floats) -> Floats:
    """The paper's S: cosines between the columns of the document-topic counts."""
    columns = document_counts / np.linalg.norm(document_counts, axis=0)
    similarity: Floats = columns.T @ columns
    return similarity


def topic_prior(diffused: Floats) -> Floats:
    """The paper's P0. Scoring divides by it, so it is never quite 0."""
    prior: Floats = np.maximum(diffused.sum(axis=0) / diffused.sum(), 1e-9)
    return prior


def pool(corpus: Corpus, groups: Ints, topics: int) -> Corpus:
    """Join each group's texts into longer documents, but leave enough documents to tell the topics apart."""
    size = int(np.clip(len(corpus) / (_POOLS_PER_TOPIC * topics), 1, _LARGEST_POOL))
    order = np.argsort(groups, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    ordered = corpus.take(order)
    return Corpus(ordered.ids, np.append(ordered.offsets[:-1][places % size == 0], len(ordered.ids)))


def _sample(pools: Corpus, words: int, count: int, budget: Budget, seed: int) -> tuple[Floats, Floats]:
    """The paper's X and Y, without topics that ended empty."""
    import tomotopy

    lda = tomotopy.LDAModel(k=count, seed=seed)
    names = np.array([str(word) for word in range(words)], dtype=object)
    for ids in np.split(pools.ids, pools.offsets[1:-1]):
        lda.add_doc(names[ids].tolist())
    # tomotopy warns that results vary with several workers, but those of PARTITION do not.
    with warnings.catch_warnings(action="ignore"):
        for _ in bar("Finding topics", range(budget.sweeps // _SWEEPS_PER_CALL), unit="steps"):
            lda.train(_SWEEPS_PER_CALL, workers=budget.workers, parallel=tomotopy.ParallelScheme.PARTITION)
    numbers = np.array([int(name) for name in lda.used_vocabs])
    ids = numbers[np.concatenate([document.words for document in lda.docs])]
    topics = np.concatenate([document.topics for document in lda.docs])
    word_counts = np.bincount(ids * count + topics, minlength=words * count).reshape(words, count)
    pool_counts = np.array([np.bincount(document.topics, minlength=count) for document in lda.docs])
    used = word_counts.any(axis=0)
    return word_counts[:, used].astype(float), pool_counts[:, used].astype(float)


def _compact(counts: Floats, similarity: Floats, topics_per_word: int) -> Topics:
    """Keep each word's largest counts. The rest go to the prior, so that "with" does not look specific."""
    stored = np.rint(similarity * SIMILARITY_ONE).astype(np.int16)
    similarity = stored / SIMILARITY_ONE
    ranks = np.argsort(np.argsort(-counts, axis=1, kind="stable"), axis=1)
    kept = np.where(ranks < topics_per_word, counts, 0)
    words, topics = np.nonzero(kept)
    return Topics(
        offsets=np.searchsorted(words, np.arange(len(counts) + 1)).astype(np.int32),
        topics=topics.astype(np.uint8),
        counts=kept[words, topics].astype(np.int32),
        alphas=np.rint(ALPHA + (counts - kept) @ similarity.sum(axis=0)).astype(np.int32),
        similarity=stored,
        prior=topic_prior(counts @ similarity.T),
        beta=BETA,
        strongest=_STRONGEST,
    )
