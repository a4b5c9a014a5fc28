"""Weighing the default method's signals."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from serendex_models.surprise.corpus import Corpus, Floats
from serendex_models.surprise.divergence import Representations
from serendex_models.surprise.scoring import Signals
from serendex_models.surprise.tables import SIGNALS, ClashTables
from serendex_models.surprise.train.corruptions import splice, stuff_phrases, stuff_words, swap
from serendex_models.surprise.train.groups import Groups
from serendex_models.surprise.train.weights import Weights

PLAYFULNESS_WEIGHT = 0.4
"""The log odds that one unit of stored playfulness adds. The table's range then holds what grades teach."""

STANDARD_QUANTILES = 0.5, 0.9
"""The odd-word score and the split score are each scaled so that they are 0 and 1 at these quantiles."""

THING_QUANTILE = 0.35  # of the second highest gain; a text below it names too little, as "new premium drill"
_DIVERGENCE_QUANTILE = 0.85  # of the cut; below it the divergence is not computed
_LEAST_ODD_SPREAD, _LEAST_SPLIT_SPREAD = 0.3, 0.05  # for a corpus whose texts are all alike

_EXAMPLES = 6_000
_EXAMPLE_WORDS = 100_000
_TERSE_SHARE = 0.75  # of the words are kept, to imitate a clipped style
_UNSEEN_COUNT = 0.2  # of a word that the sample lacks
# Steepens the stuffing model, so that it leaves honest texts alone and outweighs any surprise in the others.
_STUFFING_GAIN = 1.5
_STUFFING_PENALTY = 1.0  # on the squared weights, against the loss of one example
# The signals of the stuffing model. Signs are fixed, so that a small corpus cannot invert it.
_STUFFING_BOUNDS: dict[str, tuple[float | None, float | None]] = {
    "cut": (None, None),
    "odd word": (0, None),
    "scatter": (0, None),
    "flow": (None, 0),
    "length": (None, None),
    "constant": (None, None),
}


def with_thresholds(tables: ClashTables, paper: Representations, typical: Corpus) -> ClashTables:
    """`tables` with `thing_gain` and `divergence_from` filled in, from a sample of the training texts."""
    signals = Signals(tables, paper)
    cuts = typical.measure(lambda ids: signals.contrast(ids).cuts.max(axis=0))
    return replace(
        tables,
        thing_gain=float(np.quantile(typical.measure(signals.second_gain), THING_QUANTILE)),
        divergence_from=float(np.quantile(cuts, _DIVERGENCE_QUANTILE)),
    )


def odd_row(weights: Weights) -> Floats:
    """The weights of SIGNALS in the odd-word score, before it is standardised."""
    return _row({**weights["odd"], "odd word": 1, "playfulness": PLAYFULNESS_WEIGHT})


def fit_blend(
    tables: ClashTables,
    paper: Representations,
    weights: Weights,
    *,
    typical: Corpus,
    held: Corpus,
    groups: Groups,
    window: int,
    rng: np.random.Generator,
) -> ClashTables:
    """`tables` with `blend` filled in.

    `typical` is a sample of the training texts, and `held` are texts that were not trained on, in `groups`.
    """
    signals = Signals(tables, paper)
    surprises = _surprise_rows(typical.measure(signals.measure, len(SIGNALS)), weights)
    # Sellers add words that are common and have a clear subject.
    counts = np.bincount(typical.ids, minlength=len(signals.gains))
    keywords = np.sqrt(signals.squares + 1e-6) * (counts + _UNSEEN_COUNT)
    honest, stuffed = (
        np.vstack([_measure(signals, corpus.without_repeats(window)) for corpus in corpora])
        for corpora in _stuffing_examples(held, groups, keywords, rng)
    )
    return replace(tables, blend=np.vstack([surprises, _STUFFING_GAIN * _fit_stuffing(honest, stuffed)]))


def _surprise_rows(measured: Floats, weights: Weights) -> Floats:
    """The first three of BLEND_ROWS, from the signals of typical texts.

    In real texts a high cut is mostly noise, such as a brand beside a product. So the split score counts only
    where it is far out, and flattens above a knee, which leaves the very top to texts with an odd word.
    """
    own, one = weights["split"], _row({"constant": 1})
    cut = _standardised(_row({"cut": 1, "divergence": own["divergence"]}), measured, _LEAST_SPLIT_SPREAD)
    split = own["slope"] * cut + _row({"second thing": own["second thing"], "constant": -own["handicap"]})
    flattened = own["knee"] * one + own["slope above knee"] * (split - own["knee"] * one)
    odd = _standardised(odd_row(weights), measured, _LEAST_ODD_SPREAD)
    rows: Floats = own["sharpness"] * np.array([split, flattened, odd])
    return rows


def _row(named: Mapping[str, float]) -> Floats:
    return np.array([named.get(name, 0) for name in SIGNALS], float)


def _measure(signals: Signals, corpus: Corpus) -> Floats:
    return corpus.measure(signals.measure, len(SIGNALS))[corpus.lengths > 1]


def _standardised(weights: Floats, measured: Floats, least_spread: float) -> Floats:
    """Weights of all SIGNALS, with the trend in length taken out and the scale set by these texts."""
    length, constant = SIGNALS.index("length"), SIGNALS.index("constant")
    lengths = measured[:, length] - measured[:, length].mean()
    weights[length] = -(lengths @ (measured @ weights)) / (lengths @ lengths + 1)
    median, high = np.quantile(measured @ weights, STANDARD_QUANTILES)
    weights[constant] = -median
    scaled: Floats = weights / max(high - median, least_spread)
    return scaled


def _stuffing_examples(
    held: Corpus, groups: Groups, keywords: Floats, rng: np.random.Generator
) -> tuple[list[Corpus], list[Corpus]]:
    """Honest texts and stuffed ones. Neither length, a clipped style nor a surprise is stuffing."""
    size = int(min(_EXAMPLES, _EXAMPLE_WORDS / held.lengths.mean(), 20 * len(held)))
    texts = np.resize(rng.permutation(len(held)), size)
    plain = held.take(texts)
    doubled = plain.followed_by(held.take(groups.peers(texts, rng)))
    honest = [
        plain,
        doubled,
        doubled.keep(rng.random(len(doubled.ids)) < _TERSE_SHARE),
        splice(plain, held.take(groups.outsiders(texts, rng))),
        swap(plain, np.sqrt(keywords), rng),
    ]
    return honest, [stuff_words(plain, keywords, rng), stuff_phrases(plain, held, rng)]


def _fit_stuffing(honest: Floats, stuffed: Floats) -> Floats:
    """Logistic regression with bounds on its weights, which scikit-learn's lacks."""
    table = np.vstack([honest, stuffed])
    is_stuffed = np.arange(len(table)) >= len(honest)
    shares = 0.5 / np.where(is_stuffed, len(stuffed), len(honest))
    constant = SIGNALS.index("constant")
    means = table.mean(axis=0)
    means[constant] = 0
    table -= means
    penalty = _STUFFING_PENALTY / len(table)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = table @ weights
        value = (
            shares @ np.logaddexp(0, np.where(is_stuffed, -logits, logits)) + penalty * weights @ weights / 2
        )
        return float(value), (shares * (expit(logits) - is_stuffed)) @ table + penalty * weights

    bounds = [_STUFFING_BOUNDS.get(name, (0, 0)) for name in SIGNALS]
    weights: Floats = minimize(loss, np.zeros(len(SIGNALS)), jac=True, method="L-BFGS-B", bounds=bounds).x
    weights[constant] -= means @ weights
    return weights
