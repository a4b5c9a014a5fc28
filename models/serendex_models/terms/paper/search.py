"""Grid search by five-fold cross-validation, and the paper's measure: the average over the top N settings."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from serendex_models.errors import InputError
from serendex_models.terms.runtime import Floats, Ints

S = TypeVar("S")
Scores = Callable[[csr_array], Floats]
"""A fitted method: from features to a matrix of texts by terms."""

_FOLDS = 5


def folds(terms: Ints, *, seed: int = 0) -> Iterator[Ints]:
    """The rows of each fold. A term's rows are dealt out in turn, and its only row is never held out."""
    spare = np.flatnonzero(np.bincount(terms)[terms] > 1)
    spare = spare[np.lexsort((np.random.default_rng(seed).random(len(spare)), terms[spare]))]
    return (spare[fold::_FOLDS] for fold in range(min(_FOLDS, len(spare))))


def ranked(
    grid: Sequence[S],
    fit: Callable[[S, csr_array, Ints], Scores],
    features: csr_array,
    terms: Ints,
    *,
    seed: int = 0,
) -> list[tuple[S, float]]:
    """Each setting with its cross-validated accuracy, best first."""
    held_out = list(folds(terms, seed=seed))
    if not held_out:
        raise InputError(
            "cross-validation needs terms with two or more descriptions; add some, or do not search"
        )

    def accuracy(setting: S) -> float:
        right = 0
        for held in held_out:
            kept = np.delete(np.arange(len(terms)), held)
            right += int(
                (fit(setting, features[kept], terms[kept])(features[held]).argmax(1) == terms[held]).sum()
            )
        return right / sum(map(len, held_out))

    return sorted(((setting, accuracy(setting)) for setting in grid), key=lambda pair: -pair[1])


def top_averages(accuracies: Sequence[float]) -> list[float]:
    """Given test accuracies in the order of `ranked`, the mean of the first N, for each N."""
    return [float(np.mean(accuracies[:count])) for count in range(1, len(accuracies) + 1)]
