"""Learn to point at the word that was swapped in, knowing only which texts have one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.scoring import Vectors, blocks
from serendex_models.surprise.tables import BIAS_ONE, Clash, quantise
from serendex_models.surprise.train.regression import Bounds, fit_pooled_logistic
from serendex_models.text import is_unspaced

_COMMON = 1e-3  # a word above this share of all words is seldom the point of a text
_FAMILIAR = 5

# For the evidence and then the traits: the usual weight, which a small corpus stays near, and its bounds.
_WEIGHTS: dict[str, tuple[float, Bounds]] = {
    "fit": (-5, (-15, -1)),
    "better_link": (-2, (-8, 0)),
    "worse_link": (-1, (-8, 0)),
    "rare": (0.5, (-1, 1)),
    "specific": (0.5, (0, 2)),
    "topical": (0.5, (0, 3)),
    "very_common": (-1, (-4, 0)),
    "very_short": (-2, (-4, 0)),
    "barely_seen": (-1, (-4, 0)),
    "constant": (2, (-6, 6)),
}


class Traits(NamedTuple):
    """What each word's bias is made from."""

    rare: Floats
    specific: Floats
    topical: Floats
    very_common: Floats
    very_short: Floats  # mostly grammar, units and abbreviations
    barely_seen: Floats
    constant: Floats


def traits_of(words: list[str], counts: Ints, norms: Floats, importance: Floats) -> Traits:
    return Traits(
        rare=-np.log((counts + 1) / counts.mean()) / 2,
        specific=norms - norms.mean(),
        topical=np.log((importance + 0.1) / (np.average(importance, weights=np.sqrt(counts)) + 0.1)),
        very_common=1.0 * (counts > max(_COMMON * counts.sum(), 3 * counts.mean())),
        very_short=np.array([_is_very_short(word) for word in words], dtype=float),
        barely_seen=1.0 * (counts < _FAMILIAR),
        constant=np.ones(len(words)),
    )


def _is_very_short(word: str) -> bool:
    """Latin letters without a vowel count too: "pig" is a word, "pcs" is not."""
    if is_unspaced(word):
        return len(word) < 2
    return len(word) < 3 or (word.isascii() and set(word).isdisjoint("aeiouy"))


def fit_odd_word(clash: Clash, traits: Traits, ordinary: list[Corpus], swapped: Corpus) -> Clash:
    """`clash` with its biases and odd-word weights filled in."""
    vectors, by_word = Vectors(clash), np.column_stack(traits)
    rows, lengths, labels = [], [], []
    for corpus in [*ordinary, swapped]:
        for texts, ids in blocks(corpus):
            columns = np.concatenate(
                [vectors.contrast(ids).evidence(), by_word[ids]], axis=-1, dtype=np.float32
            )
            rows.append(columns.transpose(1, 0, 2).reshape(ids.size, -1))
            lengths += [len(ids)] * len(texts)
            labels += [corpus is swapped] * len(texts)
    usual, bounds = zip(*_WEIGHTS.values(), strict=True)
    weights = fit_pooled_logistic(
        np.vstack(rows), np.array(lengths), np.array(labels), usual=usual, bounds=bounds
    )
    odd_weights, trait_weights = np.split(weights, [-len(traits)])
    return replace(clash, odd_weights=odd_weights, biases=quantise(by_word @ trait_weights, BIAS_ONE))
