"""Word vectors, learnt by telling two parts of one text from parts of unrelated texts.

Scoring asks that same question of them, which word2vec's objective does not. The gradient is short, so it is
written out here: importing torch would take as long as the training.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from serendex_models.progress import bar
from serendex_models.surprise.corpus import Corpus, Floats, Ints, dot
from serendex_models.surprise.train.groups import Groups

# These settings were chosen by the AUC of splices on held-out parts of the training corpora.
_BATCH = 4096
_MIN_STEPS = 40
_LONGEST_SPAN = 48
_TITLE_WORDS = 10
_ONE_WORD = 0.35  # of pairs: one word against the rest of its text
_TWO_TEXTS = 0.35  # of pairs: parts of two texts of one group
_LEARNING_RATE = 1.5
_NEGATIVE_WEIGHT = 2.0  # of all of a pair's negatives together, against the pair itself
_COMMON_SHARE = 1e-3  # words above this share of the corpus are singled out less often
_INITIAL_SPREAD = 0.015
_MAX_TOKENS = 2_000_000  # a larger corpus gets no more steps
_STEM_LETTERS = 6
_ENDING_LETTERS = 2


class _Objective(NamedTuple):
    dimensions: int
    sharpness: float  # multiplies the cosines. Low values favour broad subjects over exact matches
    negatives: int  # each pair is contrasted with this many others of its batch
    decay: float
    pairs_per_token: float


# More pairs per token make two seeds agree better, and cost time in proportion.
_SUBJECTS = _Objective(dimensions=48, sharpness=4.5, negatives=64, decay=0.01, pairs_per_token=10)
_LINKS = _Objective(dimensions=12, sharpness=5.0, negatives=32, decay=0.015, pairs_per_token=4)
_UNGROUPED_SHARPNESS = 2.8  # without groups to tie narrow subjects together, a lower sharpness has to

# A batch is a list of words and the row of each. Rows i and i + _BATCH are the two sides of pair i.
Batch = tuple[Ints, Ints]


def learn_subjects(corpus: Corpus, groups: Groups, words: list[str], rng: np.random.Generator) -> Floats:
    """Vectors whose sums are close for parts of one text, or of one group."""
    grouped = groups.has_peer(np.arange(len(corpus))).mean()
    sharpness = float(np.interp(grouped, [0, 1], [_UNGROUPED_SHARPNESS, _SUBJECTS.sharpness]))
    objective = _SUBJECTS._replace(sharpness=sharpness)
    frequencies = np.bincount(corpus.ids, minlength=len(words)) / len(corpus.ids)
    salience = np.minimum(1, np.sqrt(_COMMON_SHARE / (frequencies + 1e-9)))

    def batch() -> Batch:
        texts = rng.integers(len(corpus), size=_BATCH)
        spans = _random_spans(corpus, texts, corpus.lengths[texts], rng)
        kinds = rng.random(_BATCH)
        places = np.arange(len(spans.ids))
        cuts = spans.offsets[:-1] + np.clip(rng.binomial(spans.lengths, 0.5), 1, spans.lengths - 1)
        halves = (places >= cuts[spans.owners]) ^ (rng.random(_BATCH) < 0.5)[spans.owners]
        all_but_one = places != spans.draw(salience, rng)[spans.owners]
        second = np.where((kinds < _ONE_WORD)[spans.owners], all_but_one, halves)
        crossed = (kinds > 1 - _TWO_TEXTS) & groups.has_peer(texts)
        peers = groups.peers(texts[crossed], rng)
        others = _random_spans(corpus, peers, (corpus.lengths[peers] + 1) // 2, rng)
        # In a pair of two texts, words of the other text take the place of the text's own second side.
        own = ~(second & crossed[spans.owners])
        ids = np.concatenate([spans.ids[own], others.ids])
        rows = np.concatenate(
            [(spans.owners + _BATCH * second)[own], np.flatnonzero(crossed)[others.owners] + _BATCH]
        )
        return ids, rows

    # A pair from a long text holds more words, and so both costs more and teaches more.
    width = max(1, np.minimum(corpus.lengths, _LONGEST_SPAN).mean() / _TITLE_WORDS)
    return _fit(
        batch, _stems(words), min(len(corpus.ids), _MAX_TOKENS) / width, objective, rng, "Learning words"
    )


def learn_links(corpus: Corpus, words: list[str], rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Two vectors a word, shorter than 1: a word's first is close to the second of words that follow it."""
    firsts = np.flatnonzero(np.diff(corpus.owners) == 0)

    def batch() -> Batch:
        places = rng.choice(firsts, _BATCH)
        ids = np.concatenate([corpus.ids[places], corpus.ids[places + 1] + len(words)])
        return ids, np.arange(2 * _BATCH)

    # Words that end alike tend to play the same part in a phrase.
    endings = _numbered([word[-_ENDING_LETTERS:] for word in words])
    families = np.concatenate([endings, endings + endings.max() + 1])
    table = _fit(batch, families, min(len(corpus.ids), _MAX_TOKENS), _LINKS, rng, "Learning word order")
    table /= np.sqrt(dot(table, table) + 1)[:, None]
    return table[: len(words)], table[len(words) :]


def _stems(words: list[str]) -> Ints:
    """A crude family for each word, which suits any language with endings. A phrase takes its last word's."""
    known, lasts = set(words), [word.rpartition(" ")[2] for word in words]
    return _numbered(
        [(word[:-1] if len(word) > 3 and word[:-1] in known else word)[:_STEM_LETTERS] for word in lasts]
    )


def _numbered(names: list[str]) -> Ints:
    return np.unique(names, return_inverse=True)[1]


def _random_spans(corpus: Corpus, texts: Ints, lengths: Ints, rng: np.random.Generator) -> Corpus:
    lengths = np.minimum(lengths, _LONGEST_SPAN)
    return corpus.spans(corpus.offsets[texts] + rng.integers(corpus.lengths[texts] - lengths + 1), lengths)


def _fit(
    batch: Callable[[], Batch],
    families: Ints,
    tokens: float,
    objective: _Objective,
    rng: np.random.Generator,
    name: str,
) -> Floats:
    """Minimise a logistic loss over the cosines of each batch.

    A word's vector is its own part plus a part that its family shares, so rare words learn from related ones.
    """
    own, shared = (_Table(size, objective, rng) for size in (len(families), int(families.max()) + 1))
    offset = -objective.sharpness / 4
    steps = max(_MIN_STEPS, int(tokens * objective.pairs_per_token) // _BATCH)
    for step in bar(name, range(steps), unit="steps"):
        words, bags = _incidence(*batch(), 2 * _BATCH)
        used_families, membership = _incidence(families[words], np.arange(len(words)), len(words))
        vectors = own.rows.take(words, axis=0) + shared.rows.take(families[words], axis=0)
        by_row, by_offset = _gradient(bags @ vectors, offset, objective)
        gradient = bags.T @ by_row
        rate = _LEARNING_RATE * min(1, 2 * (1 - step / steps))
        shared.descend(used_families, membership.T @ gradient, rate)
        own.descend(words, gradient, rate)
        offset -= by_offset
    table: Floats = own.rows + shared.rows[families]
    return table


class _Table:
    """Vectors that learn by Adagrad, with one step size for each."""

    def __init__(self, size: int, objective: _Objective, rng: np.random.Generator) -> None:
        self.rows = rng.standard_normal((size, objective.dimensions), dtype=np.float32) * _INITIAL_SPREAD
        self._history = np.full(size, 1e-3, dtype=np.float32)
        self._decay = objective.decay

    def descend(self, used: Ints, gradient: Floats, rate: float) -> None:
        rows = self.rows.take(used, axis=0)
        gradient += self._decay * rows
        self._history[used] += dot(gradient, gradient)
        gradient *= (rate / np.sqrt(self._history[used]))[:, None]
        rows -= gradient
        self.rows[used] = rows


def _incidence(ids: Ints, rows: Ints, height: int) -> tuple[Ints, sparse.coo_array]:
    """The distinct ids, and a matrix that counts them in each row."""
    present = np.bincount(ids) > 0
    used, columns = np.flatnonzero(present), (np.cumsum(present) - 1)[ids]
    return used, sparse.coo_array((np.ones(len(ids), np.float32), (rows, columns)), shape=(height, len(used)))


def _gradient(sums: Floats, offset: float, objective: _Objective) -> tuple[Floats, float]:
    """The loss's gradient by each row's sum of vectors, and by the offset."""
    shrink = 1 / np.sqrt(dot(sums, sums) + 1)[:, None]
    sums *= shrink
    first, second = sums.reshape(2, -1, objective.negatives, sums.shape[1])
    # The logistic function by way of tanh, in place: this array is where the time goes.
    errors = (first * (objective.sharpness / 2)) @ second.transpose(0, 2, 1)
    errors += offset / 2
    np.tanh(errors, out=errors)
    errors += 1
    own = np.arange(objective.negatives)
    misses = errors[:, own, own] / 2 - 1
    errors *= _NEGATIVE_WEIGHT / objective.negatives / 2
    errors[:, own, own] = misses
    gradient = np.concatenate([errors @ second, errors.transpose(0, 2, 1) @ first]).reshape(sums.shape)
    gradient -= sums * dot(sums, gradient)[:, None]
    gradient *= shrink
    return gradient, float(errors.sum()) / _BATCH
