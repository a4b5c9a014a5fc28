"""Learning from an owner's grades: a change to each word's playfulness, on top of the default."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from serendex_models.surprise.corpus import Corpus, Floats, Ints

# Graded texts are mostly the highest ones. Random texts, counted as ordinary, show what the rest are like.
_RANDOM_TEXTS = 8_000
_RANDOM_WEIGHT = 0.5
# Without a surprise among the grades, the fit needs a level to start from: even odds at this quantile.
_EVEN_ODDS = 0.995
# These were chosen on the model-labelled grades of four catalogues, apart from novelty.judged.
# The prior spread of a word's own change and of the change along its features, in log odds.
_OWN_SPREAD, _SHARED_SPREAD = 0.2, 1.0
# A word at this share of the corpus, plus this count, takes half of the change along its features. A common
# word is in the highest texts for the company that it keeps there, which says little of its other texts.
_COMMON_SHARE, _COMMON_COUNT = 0.0002, 20


def learn_from_grades(
    graded: Corpus,
    grades: Ints,
    typical: Corpus,
    log_odds: Callable[[Corpus], Floats],
    features: Floats,
    dilution: float,
) -> Floats:
    """What each word adds to a text's log odds, by a logistic regression that starts from `log_odds`.

    `features` has a row for each word, and carries what is learnt over to words that no graded text holds.
    """
    texts = graded.plus(typical.take(np.arange(min(len(typical), _RANDOM_TEXTS))))
    grades = np.pad(grades, (0, len(texts) - len(graded)))
    is_graded = np.arange(len(texts)) < len(graded)
    importance = np.where(is_graded, 1 + (grades > 1), _RANDOM_WEIGHT)
    start = log_odds(texts)
    start -= np.quantile(start[~is_graded], _EVEN_ODDS)
    pooled = sparse.diags_array((texts.lengths + 1.0) ** -dilution) @ texts.matrix(len(features))
    uses = np.bincount(typical.ids, minlength=len(features))
    spreads = 1 / (1 + uses / (_COMMON_SHARE * uses.sum() + _COMMON_COUNT))
    features = _SHARED_SPREAD * spreads[:, None] * (features - uses @ features / uses.sum())
    # The last two columns are a level and a trend in length, both of which calibration takes out again.
    lengths = np.log(texts.lengths)
    shared = np.column_stack([pooled @ features, np.ones(len(texts)), lengths - lengths.mean()])
    own = _OWN_SPREAD * pooled

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = start + own @ weights[: len(features)] + shared @ weights[len(features) :]
        errors = importance * (expit(logits) - (grades > 0))
        value = importance @ np.logaddexp(0, np.where(grades > 0, -logits, logits)) + weights @ weights / 2
        return float(value), np.concatenate([errors @ own, errors @ shared]) + weights

    fitted = minimize(loss, np.zeros(len(features) + shared.shape[1]), jac=True, method="L-BFGS-B").x
    changes: Floats = _OWN_SPREAD * fitted[: len(features)] + features @ fitted[len(features) : -2]
    return changes
