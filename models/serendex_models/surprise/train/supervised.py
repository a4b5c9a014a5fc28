"""The paper's supervised setting: a linear SVM on the unnormalised mixture vector."""

import numpy as np

from serendex_models.errors import InputError
from serendex_models.surprise.corpus import Floats
from serendex_models.surprise.tables import LinearSvm

MIN_LABELS = 5
_REGULARISATION = 0.05  # scikit-learn's C. Small, because labels are usually few


def check_labels(labels: Floats) -> None:
    """Refuse labels with too few positives or negatives to learn or measure anything."""
    positives, negatives = np.count_nonzero(labels > 0), np.count_nonzero(labels == 0)
    if min(positives, negatives) < MIN_LABELS:
        raise InputError(
            f"{positives} usable texts are labelled 1 or higher and {negatives} are labelled 0; "
            f"label at least {MIN_LABELS} of each"
        )


def fit_svm(mixtures: Floats, labels: Floats) -> LinearSvm:
    from sklearn.svm import LinearSVC

    # Standardised for the solver's sake; the scaling is then folded into the weights.
    means, scale = mixtures.mean(axis=0), max(float(mixtures.std(axis=0).mean()), 1e-6)
    svm = LinearSVC(C=_REGULARISATION, dual=False).fit((mixtures - means) / scale, labels > 0)
    weights = svm.coef_[0] / scale
    return LinearSvm(weights, float(svm.intercept_[0] - weights @ means))
