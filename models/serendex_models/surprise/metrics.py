"""How well scores tell two sets of texts apart."""

import numpy as np

from serendex_models.surprise.corpus import Floats


def auc(negatives: Floats, positives: Floats) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative, a tie counting half."""
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives) + np.searchsorted(ordered, positives, side="right")
    return float(beaten.mean() / 2 / len(ordered))
