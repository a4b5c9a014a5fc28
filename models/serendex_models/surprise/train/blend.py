"""Weighing the default method's signals."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from serendex_models.surprise.corpus import Corpus, Floats
from serendex_models.surprise.divergence import Representations
from serendex_models.surprise.scoring import Signals
from serendex_models.surprise.tables import EVIDENCE, SIGNALS, ClashTables
from serendex_models.surprise.train.corruptions import splice, stuff_phrases, stuff_words, swap
from serendex_models.surprise.train.groups import Groups

# The weights below are round numbers, set by hand while watching the judged suites and the splice suites.
# They are not fitted to made-up surprises, which say little about real ones.
_ODD_WEIGHTS = {"fit": -3.5, "better link": -0.25, "worse link": -0.25, "company": -0.75, "constant": 6.5}
ODD_WEIGHTS = np.array([_ODD_WEIGHTS[name] for name in EVIDENCE])

# There are two scores, for an odd word and for a text that splits in two. Each is standardised, so that the
# median text has 0 and the 90th percentile has 1, and the text takes their soft maximum.
_ODD = {"odd word": 1.0, "playfulness": 1.0}
_SPLIT = {"cut": 1.0, "divergence": 0.45}
_SHARPNESS = 2.0  # of the soft maximum
# In real texts a high cut is mostly noise, such as a brand beside a product. So the split score counts only
# where it is far out, and flattens above a knee, which leaves the very top to texts with an odd word.
_SPLIT_SLOPE, _SPLIT_HANDICAP = 2.0, 2.5
_KNEE, _SLOPE_ABOVE_KNEE = 1.5, 0.3
# A text that names only one thing, such as "new premium drill", is lowered. Where most texts are like that,
# the bar is a quantile of the corpus.
THING_GAIN, _THING_QUANTILE = 0.7, 0.35
_SECOND_THING = 5.0
# The split score is lowered too, as the share of texts that name two things rises over this range. Below it,
# brands and model names carry too much of what the texts are about.
_TWO_THING_SHARES = 0.45, 0.55
_DIVERGENCE_QUANTILE = 0.85  # of the cut; below it the divergence is not computed
_LEAST_SPREAD = {"odd word": 0.3, "cut": 0.05}  # for a corpus whose texts are all alike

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


def fit_blend(
    tables: ClashTables,
    paper: Representations,
    *,
    typical: Corpus,
    held: Corpus,
    groups: Groups,
    window: int,
    rng: np.random.Generator,
) -> ClashTables:
    """`tables` with `thing_gain`, `divergence_from` and `blend` filled in.

    `typical` is a sample of the training texts, and `held` are texts that were not trained on, in `groups`.
    """
    unfitted = Signals(tables, paper)
    cuts = typical.measure(lambda ids: unfitted.contrast(ids).cuts.max(axis=0))
    second_gains = typical.measure(unfitted.second_gain)
    tables = replace(
        tables,
        thing_gain=min(THING_GAIN, float(np.quantile(second_gains, _THING_QUANTILE))),
        divergence_from=float(np.quantile(cuts, _DIVERGENCE_QUANTILE)),
    )
    signals = Signals(tables, paper)
    surprises = _surprise_rows(
        typical.measure(signals.measure, len(SIGNALS)), float(np.mean(second_gains >= THING_GAIN))
    )
    # Sellers add words that are common and have a clear subject.
    counts = np.bincount(typical.ids, minlength=len(signals.gains))
    keywords = np.sqrt(signals.squares + 1e-6) * (counts + _UNSEEN_COUNT)
    honest, stuffed = (
        np.vstack([_measure(signals, corpus.without_repeats(window)) for corpus in corpora])
        for corpora in _stuffing_examples(held, groups, keywords, rng)
    )
    return replace(tables, blend=np.vstack([surprises, _STUFFING_GAIN * _fit_stuffing(honest, stuffed)]))


def _surprise_rows(measured: Floats, two_thing_share: float) -> Floats:
    """The first three of BLEND_ROWS, from the signals of typical texts."""
    one = np.array([name == "constant" for name in SIGNALS])
    split = _SPLIT_SLOPE * _standardised(_SPLIT, measured, _LEAST_SPREAD["cut"]) - _SPLIT_HANDICAP * one
    flattened = _KNEE * one + _SLOPE_ABOVE_KNEE * (split - _KNEE * one)
    rows = np.array([split, flattened, _standardised(_ODD, measured, _LEAST_SPREAD["odd word"])])
    reliance = np.interp(two_thing_share, _TWO_THING_SHARES, [0, 1])
    rows[:, SIGNALS.index("second thing")] = _SECOND_THING * np.array([reliance, reliance, 1])
    return _SHARPNESS * rows


def _measure(signals: Signals, corpus: Corpus) -> Floats:
    return corpus.measure(signals.measure, len(SIGNALS))[corpus.lengths > 1]


def _standardised(named: dict[str, float], measured: Floats, least_spread: float) -> Floats:
    """Weights of all SIGNALS, with the trend in length taken out and the scale set by these texts."""
    weights = np.array([named.get(name, 0.0) for name in SIGNALS])
    length, constant = SIGNALS.index("length"), SIGNALS.index("constant")
    lengths = measured[:, length] - measured[:, length].mean()
    weights[length] = -(lengths @ (measured @ weights)) / (lengths @ lengths + 1)
    median, high = np.quantile(measured @ weights, [0.5, 0.9])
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
