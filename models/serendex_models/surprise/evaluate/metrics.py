"""How well scores tell two sets of texts apart."""

import numpy as np

from serendex_models.surprise.corpus import Floats


def auc(negatives: Floats, positives: Floats) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative, a tie counting half."""
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives) + np.searchsorted(ordered, positives, side="right")
    return float(beaten.mean() / 2 / len(ordered))


def auc_margin(negatives: Floats, positives: Floats) -> float:
    """Half the width of the AUC's 95% confidence interval, by the formula of Hanley and McNeil (1982)."""
    area = auc(negatives, positives)
    variance = area * (1 - area)
    variance += (len(positives) - 1) * (area / (2 - area) - area**2)
    variance += (len(negatives) - 1) * (2 * area**2 / (1 + area) - area**2)
    return float(1.96 * np.sqrt(max(variance, 0) / len(positives) / len(negatives)))


def roc(negatives: Floats, positives: Floats) -> tuple[list[float], list[float]]:
    """The shares of negatives and of positives that pass, as the threshold falls."""
    thresholds = np.append(np.inf, np.unique(np.concatenate([negatives, positives]))[::-1])
    false, true = (
        1 - np.searchsorted(np.sort(side), thresholds) / len(side) for side in (negatives, positives)
    )
    return false.tolist(), true.tolist()
