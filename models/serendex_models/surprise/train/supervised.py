"""The paper's supervised setting: a linear SVM on the unnormalised mixture vector."""

from collections.abc import Iterable

import numpy as np

from serendex_models.errors import InputError
from serendex_models.surprise.corpus import Floats, Ints
from serendex_models.surprise.tables import LinearSvm

UNLABELLED = -1
_MIN_EXAMPLES = 5
_SPELLINGS = {
    **dict.fromkeys(["1", "1.0", "true", "yes"], 1),
    **dict.fromkeys(["0", "0.0", "false", "no"], 0),
    **dict.fromkeys(["", "none", "nan"], UNLABELLED),
}


def read_label(value: object) -> int:
    label = _SPELLINGS.get(str(value).strip().lower())
    if label is None:
        raise InputError(
            f"the label {value!r:.40} is not understood; use 1 and 0, true and false, or yes and no"
        )
    return label


def check_labels(labels: Iterable[int]) -> None:
    counts = np.bincount([label for label in labels if label != UNLABELLED], minlength=2)
    if counts.min() < _MIN_EXAMPLES:
        raise InputError(
            f"{counts[1]} usable texts are labelled 1 and {counts[0]} are labelled 0; "
            f"label at least {_MIN_EXAMPLES} of each"
        )


def fit_taste(mixtures: Floats, labels: Ints) -> LinearSvm:
    from sklearn.svm import LinearSVC

    # Standardised for the solver's sake; the scaling is then folded into the weights.
    means, scale = mixtures.mean(axis=0), max(float(mixtures.std(axis=0).mean()), 1e-6)
    svm = LinearSVC(C=0.05, dual=False).fit((mixtures - means) / scale, labels)
    weights = svm.coef_[0] / scale
    return LinearSvm(weights, float(svm.intercept_[0] - weights @ means))
