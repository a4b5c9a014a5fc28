"""The default method's tables of words and of pairs of words."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.tables import (
    BIAS_ONE,
    BLEND_ROWS,
    LEVELS,
    PAIR_ONE,
    SIGNALS,
    VECTOR_ONE,
    ClashTables,
    quantise,
)
from serendex_models.surprise.train.blend import ODD_WEIGHTS
from serendex_models.surprise.train.traits import Traits

# A word's gain is its probability of naming a thing, to this power. It is lower for an entry that is rare,
# above all for a phrase: "sweet chili sauce" is seldom seen with anything, and is no rare thing.
# The values were set by hand while watching the judged suites.
_THING_POWER = 0.35
_RARE_WORD, _RARE_PHRASE = 2, 30
TITLE_WORDS = 32
"""A longer text is scored as prose, which costs less for each word."""

_REACH = 8  # enough for most titles to count every pair of their words

MAX_PAIRS = 150_000
"""Each takes four bytes of a pipeline. Ten times as many gave the same accuracy."""

_PASSAGE_WORDS = 16  # a longer text is cut into passages, and words occur together if they share one
_MAX_WORDS = 3_000_000
_SMOOTHING = 0.5  # added to every count before its logarithm is taken


def clash_tables(
    corpus: Corpus, words: Sequence[str], traits: Traits, subjects: Floats, links: tuple[Floats, Floats]
) -> ClashTables:
    """The per-word and per-pair tables, with a blend of zeros."""
    together, counts = _count_pairs(corpus, words)
    rare = np.where([" " in word for word in words], _RARE_PHRASE, _RARE_WORD)
    gains = traits.thing**_THING_POWER * np.sqrt((counts + 1) / (counts + 1 + rare))
    pair_keys, pair_levels = _pair_table(together, gains)
    return ClashTables(
        vectors=quantise(subjects, VECTOR_ONE),
        leads=quantise(links[0], LEVELS),
        follows=quantise(links[1], LEVELS),
        biases=np.zeros(len(words), np.int8),
        gains=quantise(gains, LEVELS),
        anchors=_anchors(counts, traits),
        playfulness=quantise(traits.playfulness, BIAS_ONE),
        pair_keys=pair_keys,
        pair_levels=pair_levels,
        reach=_REACH,
        title_words=TITLE_WORDS,
        odd_weights=ODD_WEIGHTS,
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
