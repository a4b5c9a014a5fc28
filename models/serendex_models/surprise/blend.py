"""Weigh the signals, by telling held-out texts from corrupted copies of them."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.corruptions import splice, stuff_phrases, stuff_words, swap
from serendex_models.surprise.groups import Groups
from serendex_models.surprise.metrics import auc
from serendex_models.surprise.scoring import SIGNALS, Representations, Vectors, blocks, each_text, signals
from serendex_models.surprise.tables import BIAS_ONE, Clash, quantise
from serendex_models.text import is_unspaced

_EXAMPLES = 6_000
_EXAMPLE_TOKENS = 150_000
_COMMON = 1e-3  # a word above this share of all words is seldom the point of a text
_FAMILIAR = 5
_ENTERING = 0.6
_SWAP_SLOPE = 25
_SWAP_PIVOT = 0.84
_SWAP_RANGE = (-3, 3)
_STUFF_MARGIN = 0.0
_STUFF_GAIN = 3.0

FREE, NONE = (None, None), (0, 0)
Bounds = tuple[float | None, float | None]
# Which signals each model may use, in the order of SIGNALS. Signs are fixed so that a small corpus cannot flip them.
_SPLICED: list[Bounds] = [(0.5, None), (1, None), (0, None), NONE, NONE, FREE, FREE]
_SWAPPED: list[Bounds] = [(0, None), (0, None), (0.3, None), NONE, NONE, FREE, FREE]
_STUFFED: list[Bounds] = [(0, None), FREE, (0, None), (0, None), (None, 0), (0, None), FREE]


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
    size = int(min(_EXAMPLES, _EXAMPLE_TOKENS / held.lengths.mean(), 20 * len(held)))
    texts = np.resize(rng.permutation(len(held)), size)
    plain = held.take(texts)
    strangers = rng.integers(len(held), size=size)
    for _ in range(3):
        same = groups.numbers[strangers] == groups.numbers[texts]
        strangers[same] = rng.integers(len(held), size=int(same.sum()))
    norms = np.sqrt(Vectors(clash).squares)
    traits = _traits(words, counts, norms)
    salient = (
        np.where(traits[:, 2] + traits[:, 3] > 0, 0.01, 1) * np.minimum(1, counts / _FAMILIAR) ** 2 + 1e-9
    )
    made = {
        "plain": plain,
        "kindred": splice(plain, held.take(groups.mates(texts, rng))),
        "spliced": splice(plain, held.take(strangers)),
        "swapped": swap(plain, salient, salient * (counts + 1) ** _ENTERING, rng),
        "words": stuff_words(plain, (counts + 1) * (norms + 1e-3) ** 3, rng),
        "phrases": stuff_phrases(plain, held, rng),
    }
    made = {name: corpus.without_repeats(window) for name, corpus in made.items()}
    clash = _fit_odd_word(clash, traits, [made["plain"], made["kindred"]], made["swapped"])
    measure = partial(signals, paper, Vectors(clash))
    table = {name: each_text(c, measure, len(SIGNALS))[c.lengths > 1] for name, c in made.items()}
    ordinary = np.vstack([table["plain"], table["kindred"]])
    spliced = _logistic(ordinary, table["spliced"], _SPLICED)
    swapped = _logistic(ordinary, table["swapped"], _SWAPPED)
    honest = np.vstack([ordinary, table["spliced"], table["swapped"]])
    stuffed = _logistic(honest, np.vstack([table["words"], table["phrases"]]), _STUFFED)
    clarity = auc(table["plain"] @ spliced, table["spliced"] @ spliced)
    swapped[-1] += np.clip(_SWAP_SLOPE * (_SWAP_PIVOT - clarity), *_SWAP_RANGE)
    stuffed[-1] -= _STUFF_MARGIN
    DEBUG.update(clarity=clarity, table=table, spliced=spliced, swapped=swapped, stuffed=stuffed)
    return replace(clash, blend=np.array([spliced, swapped, stuffed * _STUFF_GAIN]))


DEBUG = {}


def _traits(words: list[str], counts: Ints, norms: Floats) -> Floats:
    """What a word's bias is made from: rarity, specificity, and being very common, very short or barely seen."""
    short = [len(word) < (2 if is_unspaced(word) else 4 if word.isascii() else 3) for word in words]
    rarity = -np.log((counts + 1) / counts.mean()) / 2
    common = counts > max(_COMMON * counts.sum(), 3 * counts.mean())
    return np.column_stack(
        [rarity, norms - norms.mean(), common, short, counts < _FAMILIAR, np.ones(len(words))]
    )


def _fit_odd_word(clash: Clash, traits: Floats, ordinary: list[Corpus], swapped: Corpus) -> Clash:
    """Logistic regression in which a text's odds are the mean odds of its words."""
    vectors = Vectors(clash)
    rows, lengths, labels = [], [], []
    for corpus in [*ordinary, swapped]:
        for texts, ids in blocks(corpus):
            features = np.concatenate(
                [vectors.contrast(ids).evidence(), traits[ids]], axis=-1, dtype=np.float32
            )
            rows.append(features.transpose(1, 0, 2).reshape(ids.size, -1))
            lengths += [len(ids)] * len(texts)
            labels += [corpus is swapped] * len(texts)
    features, starts = np.vstack(rows), np.cumsum([0, *lengths[:-1]])
    sizes, truth = np.array(lengths), np.array(labels)
    usual = np.array([-5, -2, -2, 0.5, 0.5, -1, -1, -1, 2])

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(np.clip(features @ weights.astype(np.float32), -40, 40))
        totals = np.add.reduceat(odds, starts).astype(float)
        value, slopes = _log_loss(np.log(totals / sizes), truth)
        gradient = (odds * np.repeat(slopes / totals, sizes).astype(np.float32)) @ features
        return value + _penalty(weights - usual), gradient + _RIDGE * (weights - usual)

    bounds = [(-15, -1), (-8, 0), (-8, 0), (-1, 1), (0, 2), (-4, 0), (-4, 0), (-4, 0), (-10, 10)]
    weights = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 30}).x
    DEBUG["odd"] = weights
    biases = traits[:, :-1] @ weights[3:-1]
    return replace(clash, odd_weights=weights[:3], biases=quantise(biases, BIAS_ONE))


_RIDGE = 1e-4


def _penalty(weights: Floats) -> float:
    return _RIDGE * float(weights @ weights) / 2


def _logistic(negatives: Floats, positives: Floats, bounds: list[Bounds]) -> Floats:
    table = np.vstack([negatives, positives])
    truth = np.arange(len(table)) >= len(negatives)
    means = np.append(table[:, :-1].mean(axis=0), 0)
    table -= means

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, slopes = _log_loss(table @ weights, truth)
        return value + _penalty(weights), slopes @ table + _RIDGE * weights

    weights: Floats = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    weights[-1] -= means @ weights
    return weights


def _log_loss(logits: Floats, truth: Ints) -> tuple[float, Floats]:
    """The loss with both classes weighing the same, and its gradient by each logit."""
    weights = 0.5 / np.where(truth, truth.sum(), len(truth) - truth.sum())
    return float(weights @ np.logaddexp(0, np.where(truth, -logits, logits))), weights * (
        expit(logits) - truth
    )
