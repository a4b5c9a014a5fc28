"""Weigh the signals, by telling held-out texts from corrupted copies of them."""

from dataclasses import replace
from functools import partial

import numpy as np

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.corruptions import splice, stuff_phrases, stuff_words, swap
from serendex_models.surprise.groups import Groups
from serendex_models.surprise.metrics import auc
from serendex_models.surprise.regression import Bounds, fit_logistic, fit_pooled_logistic
from serendex_models.surprise.scoring import SIGNALS, Representations, Vectors, blocks, each_text, signals
from serendex_models.surprise.tables import BIAS_ONE, Clash, quantise
from serendex_models.text import is_unspaced

_EXAMPLES = 6_000
_EXAMPLE_TOKENS = 100_000
_COMMON = 1e-3  # a word above this share of all words is seldom the point of a text
_FAMILIAR = 5
_ENTERING = 0.6

# Where texts keep to one subject, a splice is plain to see and is the better evidence. Where they range widely,
# as headlines do, it is not, and the odd word is. These map the AUC on splices to the swap's prior log odds.
_CLARITY, _SWAP_PRIOR = (0.82, 0.95), (2.5, -3.0)
# Steepens the stuffing model, so that it leaves honest texts alone and outweighs any surprise in the others.
_STUFF_GAIN = 3.0

# The signals that each model may use. Signs are fixed, so that a small corpus cannot turn the score upside down.
_FREE: Bounds = (None, None)
_SPLICED: dict[str, Bounds] = {"divergence": (0.5, None), "cut": (1, None), "odd word": (0, None)}
_SWAPPED: dict[str, Bounds] = {"divergence": (0.5, None), "cut": (0, None), "odd word": (0.3, None)}
_STUFFED: dict[str, Bounds] = {
    **dict.fromkeys(["divergence", "odd word", "scatter"], (0, None)),
    "cut": _FREE,
    "flow": (None, 0),
    "length": _FREE,
}
# For each column of the odd-word model: its usual weight, which a small corpus stays near, and its bounds.
_ODD_WORD: dict[str, tuple[float, Bounds]] = {
    "fit": (-5, (-15, -1)),
    "better link": (-2, (-8, 0)),
    "worse link": (-1, (-8, 0)),
    "rare": (0.5, (-1, 1)),
    "specific": (0.5, (0, 2)),
    "very common": (-1, (-4, 0)),
    "very short": (-2, (-4, 0)),
    "barely seen": (-1, (-4, 0)),
    "constant": (2, (-6, 6)),
}


def fit_blend(
    clash: Clash,
    paper: Representations,
    words: list[str],
    counts: Ints,
    held: Corpus,
    groups: Groups,
    window: int,
    rng: np.random.Generator,
) -> Clash:
    """`clash` with its biases, odd-word weights and blend filled in."""
    traits = _traits(words, counts, np.sqrt(Vectors(clash).squares))
    made = _corrupt(held, groups, clash, counts, traits, rng)
    made = {name: corpus.without_repeats(window) for name, corpus in made.items()}
    clash = _fit_odd_word(clash, traits, [made["plain"], made["kindred"]], made["swapped"])
    measure = partial(signals, paper, Vectors(clash))
    found = {name: each_text(texts, measure, len(SIGNALS))[texts.lengths > 1] for name, texts in made.items()}

    def tell(negatives: list[str], positives: list[str], allowed: dict[str, Bounds]) -> Floats:
        sides = (np.vstack([found[name] for name in names]) for names in (negatives, positives))
        allowed = {**allowed, "constant": _FREE}
        return fit_logistic(*sides, bounds=[allowed.get(signal, (0, 0)) for signal in SIGNALS])

    spliced = tell(["plain", "kindred"], ["spliced"], _SPLICED)
    swapped = tell(["plain", "kindred"], ["swapped"], _SWAPPED)
    stuffed = tell(["plain", "kindred", "doubled", "spliced", "swapped"], ["keywords", "phrases"], _STUFFED)
    clarity = auc(found["plain"] @ spliced, found["spliced"] @ spliced)
    swapped[-1] += np.interp(clarity, _CLARITY, _SWAP_PRIOR)
    return replace(clash, blend=np.array([spliced, swapped, stuffed * _STUFF_GAIN]))


def _traits(words: list[str], counts: Ints, norms: Floats) -> dict[str, Floats]:
    """What a word's bias is made from. Very short words are mostly grammar, units and abbreviations."""
    short = [len(word) < (2 if is_unspaced(word) else 4 if word.isascii() else 3) for word in words]
    return {
        "rare": -np.log((counts + 1) / counts.mean()) / 2,
        "specific": norms - norms.mean(),
        "very common": 1.0 * (counts > max(_COMMON * counts.sum(), 3 * counts.mean())),
        "very short": np.array(short, dtype=float),
        "barely seen": 1.0 * (counts < _FAMILIAR),
        "constant": np.ones(len(words)),
    }


def _corrupt(
    held: Corpus,
    groups: Groups,
    clash: Clash,
    counts: Ints,
    traits: dict[str, Floats],
    rng: np.random.Generator,
) -> dict[str, Corpus]:
    size = int(min(_EXAMPLES, _EXAMPLE_TOKENS / held.lengths.mean(), 20 * len(held)))
    texts = np.resize(rng.permutation(len(held)), size)
    plain, mates = held.take(texts), held.take(groups.mates(texts, rng))
    # People surprise with words that their readers know.
    dull = traits["very common"] + traits["very short"] > 0
    salient = np.where(dull, 0.01, 1) * np.minimum(1, (counts + 1) / (_FAMILIAR + 1)) ** 2
    roles = np.hstack([clash.leads, clash.follows]).astype(np.float32)
    return {
        "plain": plain,
        "kindred": splice(plain, mates),
        "doubled": plain.followed_by(mates),
        "spliced": splice(plain, held.take(groups.strangers(texts, rng))),
        "swapped": swap(plain, salient, salient * (counts + 1) ** _ENTERING, roles, rng),
        "keywords": stuff_words(plain, (counts + 1) * (np.sqrt(Vectors(clash).squares) + 1e-3) ** 3, rng),
        "phrases": stuff_phrases(plain, held, rng),
    }


def _fit_odd_word(clash: Clash, traits: dict[str, Floats], ordinary: list[Corpus], swapped: Corpus) -> Clash:
    vectors, by_word = Vectors(clash), np.column_stack(list(traits.values()))
    rows, lengths, labels = [], [], []
    for corpus in [*ordinary, swapped]:
        for texts, ids in blocks(corpus):
            columns = np.concatenate(
                [vectors.contrast(ids).evidence(), by_word[ids]], axis=-1, dtype=np.float32
            )
            rows.append(columns.transpose(1, 0, 2).reshape(ids.size, -1))
            lengths += [len(ids)] * len(texts)
            labels += [corpus is swapped] * len(texts)
    usual, bounds = zip(*_ODD_WORD.values(), strict=True)
    weights = fit_pooled_logistic(
        np.vstack(rows), np.array(lengths), np.array(labels), usual=usual, bounds=bounds
    )
    odd_weights, trait_weights = np.split(weights, [-len(traits)])
    return replace(clash, odd_weights=odd_weights, biases=quantise(by_word @ trait_weights, BIAS_ONE))
