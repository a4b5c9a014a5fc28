"""Weigh the signals, by telling held-out texts from corrupted copies of them."""

from dataclasses import replace
from functools import partial

import numpy as np

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.scoring import SIGNALS, Representations, Vectors, each_text, signals
from serendex_models.surprise.tables import Clash
from serendex_models.surprise.train.corruptions import splice, stuff_phrases, stuff_words, swap
from serendex_models.surprise.train.groups import Groups
from serendex_models.surprise.train.metrics import auc
from serendex_models.surprise.train.odd_word import Traits, fit_odd_word, traits_of
from serendex_models.surprise.train.regression import Bounds, fit_logistic

_EXAMPLES = 6_000
_EXAMPLE_TOKENS = 100_000

# Where texts keep to one subject, a splice is plain to see, and a word of a strong topic is what surprises.
# Where they range widely, as headlines do, only the odd word tells, and topics say little about it. So the
# cut's AUC on splices sets the swap's prior log odds, and how much swapped-in words lean to strong topics.
_CLARITY = (0.81, 0.89, 0.94)
_SWAP_PRIOR = (2.5, -0.5, -3.0)
_TOPICAL = (0.0, 1.5, 1.5)
# Steepens the stuffing model, so that it leaves honest texts alone and outweighs any surprise in the others.
_STUFF_GAIN = 3.0

# The signals that each model may use. Signs are fixed, so that a small corpus cannot invert the score.
_FREE: Bounds = (None, None)
_SPLICED: dict[str, Bounds] = {"divergence": (0.5, None), "cut": (1, None), "odd word": (0, None)}
_SWAPPED: dict[str, Bounds] = {"divergence": (0.5, None), "cut": (0, None), "odd word": (0.3, None)}
_STUFFED: dict[str, Bounds] = {
    "divergence": (0, None),
    "cut": _FREE,
    "odd word": (0, None),
    "scatter": (0, None),
    "flow": (None, 0),
    "length": _FREE,
}


def fit_blend(
    clash: Clash,
    paper: Representations,
    *,
    words: list[str],
    counts: Ints,
    held: Corpus,
    groups: Groups,
    window: int,
    rng: np.random.Generator,
) -> Clash:
    """`clash` with its biases, odd-word weights and blend filled in."""
    vectors = Vectors(clash)
    traits = traits_of(words, counts, np.sqrt(vectors.squares), paper.importance)
    made = _recombined(held, groups, np.sqrt(vectors.squares + 1e-6) * (counts + 1.0), rng)
    made = {name: corpus.without_repeats(window) for name, corpus in made.items()}
    cuts = (
        each_text(made[name], lambda ids: vectors.contrast(ids).cuts.max(axis=0))
        for name in ("plain", "spliced")
    )
    clarity = auc(*cuts)
    made["swapped"] = _swapped(
        made["plain"], clash, counts, traits, float(np.interp(clarity, _CLARITY, _TOPICAL)), rng
    )
    clash = fit_odd_word(clash, traits, [made["plain"], made["kindred"]], made["swapped"])
    measure = partial(signals, paper, Vectors(clash))
    found = {name: each_text(texts, measure, len(SIGNALS))[texts.lengths > 1] for name, texts in made.items()}

    def tell(negatives: list[str], positives: list[str], allowed: dict[str, Bounds]) -> Floats:
        sides = (np.vstack([found[name] for name in names]) for names in (negatives, positives))
        return fit_logistic(*sides, bounds=[*(allowed.get(signal, (0, 0)) for signal in SIGNALS[:-1]), _FREE])

    spliced = tell(["plain", "kindred"], ["spliced"], _SPLICED)
    swapped = tell(["plain", "kindred"], ["swapped"], _SWAPPED)
    stuffed = tell(["plain", "doubled", "terse", "spliced", "swapped"], ["keywords", "phrases"], _STUFFED)
    swapped[-1] += np.interp(clarity, _CLARITY, _SWAP_PRIOR)
    return replace(clash, blend=np.array([spliced, swapped, stuffed * _STUFF_GAIN]))


def _recombined(
    held: Corpus, groups: Groups, keywords: Floats, rng: np.random.Generator
) -> dict[str, Corpus]:
    size = int(min(_EXAMPLES, _EXAMPLE_TOKENS / held.lengths.mean(), 20 * len(held)))
    texts = np.resize(rng.permutation(len(held)), size)
    plain, mates = held.take(texts), held.take(groups.mates(texts, rng))
    doubled = plain.followed_by(mates)
    return {
        "plain": plain,
        # A seam alone is no surprise, and neither length nor a clipped style is stuffing.
        "kindred": splice(plain, mates),
        "doubled": doubled,
        "terse": doubled.keep(rng.random(len(doubled.ids)) < 0.75),
        "spliced": splice(plain, held.take(groups.strangers(texts, rng))),
        "keywords": stuff_words(plain, keywords, rng),
        "phrases": stuff_phrases(plain, held, rng),
    }


def _swapped(
    plain: Corpus, clash: Clash, counts: Ints, traits: Traits, topical: float, rng: np.random.Generator
) -> Corpus:
    """People surprise with words that their readers know, but not with the commonest."""
    dull = traits.very_common + traits.very_short > 0
    leaving = np.where(dull, 0.01, 1) * np.where(traits.barely_seen, 0.4, 1)
    entering = leaving * np.sqrt(counts + 1) * np.exp(topical * traits.topical)
    return swap(plain, leaving, entering, np.hstack([clash.leads, clash.follows]).astype(np.float32), rng)
