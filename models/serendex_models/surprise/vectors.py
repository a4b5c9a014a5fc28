"""Word vectors, learnt by telling two parts of one text from parts of unrelated texts.

That is the question scoring asks of them, which word2vec's objective is not. The gradient is three lines, so it
is written out here: importing torch would take as long as the training.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from serendex_models.progress import bar
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.groups import Groups
from serendex_models.surprise.scoring import dot

_BATCH = 4096
_MIN_STEPS = 40
_LONGEST_SPAN = 48
_ONE_WORD = 0.35  # of pairs: one word against the rest of its text
_MATES = 0.35  # of pairs: parts of two texts of one group
_DROPOUT = 0.15
_RATE = 1.0


class Objective(NamedTuple):
    dimensions: int
    sharpness: float  # low values favour broad subjects over exact matches
    rivals: int  # each pair is held against this many others of its batch
    rival_weight: float
    decay: float
    pairs_per_token: float
    max_pairs: int


SKETCH = Objective(32, 3.0, 128, 1.5, 0.005, 0.6, 800_000)
SUBJECTS = Objective(48, 4.5, 128, 1.5, 0.005, 2.0, 4_000_000)
LINKS = Objective(12, 6.0, 32, 2.0, 0.003, 2.0, 4_000_000)

# A batch is a list of words and the row of each. Rows i and i + _BATCH are the two sides of pair i.
Batch = tuple[Ints, Ints]


def learn_subjects(
    corpus: Corpus, groups: Groups, words: int, objective: Objective, rng: np.random.Generator
) -> Floats:
    """Vectors whose sums are close for parts of one text, or of one group."""
    frequencies = np.bincount(corpus.ids, minlength=words) / len(corpus.ids)
    salience = np.minimum(1, np.sqrt(1e-3 / (frequencies + 1e-9)))

    def batch() -> Batch:
        texts = rng.integers(len(corpus), size=_BATCH)
        spans = _random_spans(corpus, texts, corpus.lengths[texts], rng)
        kinds = rng.random(_BATCH)
        places = np.arange(len(spans.ids))
        cuts = spans.offsets[:-1] + np.clip(rng.binomial(spans.lengths, 0.5), 1, spans.lengths - 1)
        halves = (places >= cuts[spans.owners]) ^ (rng.random(_BATCH) < 0.5)[spans.owners]
        all_but_one = places != spans.draw(salience, rng)[spans.owners]
        second = np.where((kinds < _ONE_WORD)[spans.owners], all_but_one, halves)
        mated = (kinds > 1 - _MATES) & groups.has_mate(texts)
        mates = groups.mates(texts[mated], rng)
        others = _random_spans(corpus, mates, (corpus.lengths[mates] + 1) // 2, rng)
        own = ~(second & mated[spans.owners])
        ids = np.concatenate([spans.ids[own], others.ids])
        rows = np.concatenate(
            [(spans.owners + _BATCH * second)[own], np.flatnonzero(mated)[others.owners] + _BATCH]
        )
        kept = rng.random(len(ids)) >= _DROPOUT
        return ids[kept], rows[kept]

    return _fit(batch, words, len(corpus.ids), objective, rng, "Learning words")


def learn_links(corpus: Corpus, words: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Two vectors a word, shorter than 1: the first of one word is close to the second of words that follow it."""
    firsts = np.flatnonzero(np.diff(corpus.owners) == 0)

    def batch() -> Batch:
        places = rng.choice(firsts, _BATCH)
        return np.concatenate([corpus.ids[places], corpus.ids[places + 1] + words]), np.arange(2 * _BATCH)

    table = _fit(batch, 2 * words, len(corpus.ids), LINKS, rng, "Learning phrases")
    table /= np.sqrt(dot(table, table) + 1)[:, None]
    return table[:words], table[words:]


def _random_spans(corpus: Corpus, texts: Ints, lengths: Ints, rng: np.random.Generator) -> Corpus:
    lengths = np.minimum(lengths, _LONGEST_SPAN)
    return corpus.spans(corpus.offsets[texts] + rng.integers(corpus.lengths[texts] - lengths + 1), lengths)


def _fit(
    batch: Callable[[], Batch],
    size: int,
    tokens: int,
    objective: Objective,
    rng: np.random.Generator,
    name: str,
) -> Floats:
    """Adagrad, with one step size for each word, on a logistic loss over the cosines of the batch."""
    table = rng.standard_normal((size, objective.dimensions), dtype=np.float32) * 0.015
    history = np.full(size, 1e-3, dtype=np.float32)
    offset = -objective.sharpness / 4
    steps = max(_MIN_STEPS, int(min(tokens * objective.pairs_per_token, objective.max_pairs)) // _BATCH)
    for step in bar(name, range(steps), unit="steps"):
        ids, rows = batch()
        present = np.bincount(ids, minlength=size) > 0
        used, columns = np.flatnonzero(present), (np.cumsum(present) - 1)[ids]
        bags = sparse.csr_array(
            (np.ones(len(ids), np.float32), (rows, columns)), shape=(2 * _BATCH, len(used))
        )
        vectors = table.take(used, axis=0)
        slopes, excess = _slopes(bags @ vectors, offset, objective)
        gradient = bags.T @ slopes + objective.decay * vectors
        history[used] += dot(gradient, gradient)
        gradient *= (_RATE * min(1, 2 * (1 - step / steps)) / np.sqrt(history[used]))[:, None]
        table[used] = vectors - gradient
        offset -= excess
    return table


def _slopes(sums: Floats, offset: float, objective: Objective) -> tuple[Floats, float]:
    """The loss's gradient by each row's sum of vectors, and by the offset."""
    shrink = 1 / np.sqrt(dot(sums, sums) + 1)[:, None]
    sums *= shrink
    first, second = sums.reshape(2, -1, objective.rivals, objective.dimensions)
    # The logistic function by way of tanh, in place: this array is where the time goes.
    errors = (first * (objective.sharpness / 2)) @ second.transpose(0, 2, 1)
    errors += offset / 2
    np.tanh(errors, out=errors)
    errors += 1
    own = np.arange(objective.rivals)
    misses = errors[:, own, own] / 2 - 1
    errors *= objective.rival_weight / objective.rivals / 2
    errors[:, own, own] = misses
    slopes = np.concatenate([errors @ second, errors.transpose(0, 2, 1) @ first]).reshape(sums.shape)
    slopes -= sums * dot(sums, slopes)[:, None]
    slopes *= shrink
    return slopes, float(errors.sum()) / _BATCH
