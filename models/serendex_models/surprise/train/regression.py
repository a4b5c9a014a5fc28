"""Logistic regression with bounds on its weights, which scikit-learn's lacks. Both classes weigh the same."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from serendex_models.surprise.corpus import Floats, Ints

Bounds = tuple[float | None, float | None]

# The pull of the usual weights, against one example's loss.
_PULL = 1.0


def fit_logistic(negatives: Floats, positives: Floats, *, bounds: Sequence[Bounds]) -> Floats:
    """The last column of both tables is the constant 1."""
    table = np.vstack([negatives, positives])
    truth = np.arange(len(table)) >= len(negatives)
    means = np.append(table[:, :-1].mean(axis=0), 0)
    table -= means

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, slopes = _log_loss(table @ weights, truth)
        return value, slopes @ table

    weights = _minimise(loss, np.zeros(len(bounds)), bounds, len(truth))
    weights[-1] -= means @ weights
    return weights


def fit_pooled_logistic(
    rows: Floats, sizes: Ints, truth: NDArray[np.bool_], *, usual: Sequence[float], bounds: Sequence[Bounds]
) -> Floats:
    """Each example has `sizes` rows, and its odds are the mean of theirs."""
    starts = np.cumsum(sizes) - sizes

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(np.clip(rows @ weights.astype(np.float32), -40, 40))
        totals = np.add.reduceat(odds, starts).astype(float)
        value, slopes = _log_loss(np.log(totals / sizes), truth)
        return value, (odds * np.repeat(slopes / totals, sizes).astype(np.float32)) @ rows

    return _minimise(loss, np.array(usual), bounds, len(truth))


def _minimise(
    loss: Callable[[Floats], tuple[float, Floats]], usual: Floats, bounds: Sequence[Bounds], examples: int
) -> Floats:
    def pulled(weights: Floats) -> tuple[float, Floats]:
        value, gradient = loss(weights)
        drift = weights - usual
        return value + _PULL * float(drift @ drift) / 2 / examples, gradient + _PULL * drift / examples

    weights: Floats = minimize(
        pulled, usual, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}
    ).x
    return weights


def _log_loss(logits: Floats, truth: NDArray[np.bool_]) -> tuple[float, Floats]:
    """The loss, and its gradient by each logit."""
    weights = 0.5 / np.where(truth, truth.sum(), len(truth) - truth.sum())
    return float(weights @ np.logaddexp(0, np.where(truth, -logits, logits))), weights * (
        expit(logits) - truth
    )
