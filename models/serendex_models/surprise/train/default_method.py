"""Learning the default method's tables."""

from collections.abc import Sequence

import numpy as np

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.tables import (
    BIAS_ONE,
    BLEND_ROWS,
    LEVELS,
    SIGNALS,
    VECTOR_ONE,
    ClashTables,
    quantise,
)
from serendex_models.surprise.train.blend import ODD_WEIGHTS
from serendex_models.surprise.train.pairs import count_pairs, pair_table
from serendex_models.surprise.train.traits import Traits

# A word's gain is its probability of naming a thing, to this power. It is lower for an entry that is rare,
# above all for a phrase: "sweet chili sauce" is seldom seen with anything, and is no rare thing.
# The values were set by hand while watching the judged suites.
_THING_POWER = 0.35
_RARE_WORD, _RARE_PHRASE = 2, 30
TITLE_WORDS = 32
"""A longer text is scored as prose, which costs less for each word."""

_REACH = 8  # enough for most titles to count every pair of their words


def clash_tables(
    corpus: Corpus, words: Sequence[str], traits: Traits, subjects: Floats, links: tuple[Floats, Floats]
) -> ClashTables:
    """The per-word and per-pair tables, with a blend of zeros."""
    together, counts = count_pairs(corpus, words)
    rare = np.where([" " in word for word in words], _RARE_PHRASE, _RARE_WORD)
    gains = traits.thing**_THING_POWER * np.sqrt((counts + 1) / (counts + 1 + rare))
    pair_keys, pair_levels = pair_table(together, gains)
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
