"""The conventional methods that the paper compares with. Its MLP is a network without pre-training."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.naive_bayes import BernoulliNB
from sklearn.svm import SVC, LinearSVC

from serendex_models.terms.paper.search import Scores
from serendex_models.terms.runtime import Floats, Ints


def naive_bayes(setting: tuple[float, bool], features: csr_array, terms: Ints) -> Scores:
    """`setting` is the additive smoothing, and whether to learn the terms' prior."""
    model = _fitted(BernoulliNB(alpha=setting[0], fit_prior=setting[1]), features, terms)
    return lambda queries: _by_term(model, model.predict_joint_log_proba(queries))


def linear_svm(cost: float, features: csr_array, terms: Ints) -> Scores:
    model = _fitted(LinearSVC(C=cost, dual=True, max_iter=200, random_state=0), features, terms)
    return lambda queries: _by_term(model, model.decision_function(queries))


def rbf_svm(setting: tuple[float, float], features: csr_array, terms: Ints) -> Scores:
    """`setting` is C and gamma. A term's score is how many other terms it beats."""
    model = _fitted(SVC(C=setting[0], gamma=setting[1], decision_function_shape="ovo"), features, terms)
    count = len(model.classes_)
    first, second = np.triu_indices(count, 1)

    def votes(queries: csr_array) -> Floats:
        margins = model.decision_function(queries)
        if count == 2:
            return np.asarray(np.column_stack([-margins, margins]))
        return np.array([np.bincount(np.where(row > 0, first, second), minlength=count) for row in margins])

    # scikit-learn's own count of votes is a Python loop over every pair of terms.
    return lambda queries: _by_term(
        model, np.concatenate([votes(queries[at : at + 100]) for at in range(0, queries.shape[0], 100)])
    )


def _fitted(model: Any, features: csr_array, terms: Ints) -> Any:
    # A grid has ends that do not converge, and scikit-learn mistakes many small classes for a regression.
    with warnings.catch_warnings(action="ignore"):
        return model.fit(features, terms)


def _by_term(model: Any, scores: Floats) -> Floats:
    """A column for each term, whichever of them the model met."""
    full = np.full((len(scores), model.classes_.max() + 1), -np.inf, np.float32)
    full[:, model.classes_] = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return full
