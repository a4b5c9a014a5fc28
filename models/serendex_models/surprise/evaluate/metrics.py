"""How well scores tell two sets of texts apart."""

import numpy as np

from serendex_models.surprise.corpus import Floats


def auc(negatives: Floats, positives: Floats) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative, a tie counting half."""
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives) + np.searchsorted(ordered, positives, side="right")
    return float(beaten.mean() / 2 / len(ordered))


def auc_interval(negatives: Floats, positives: Floats) -> tuple[float, float]:
    """The 95% confidence interval of the AUC, by Newcombe's score method (2006).

    It holds each true AUC that could have given this one, so it stays wide when a few texts are all in order.
    """
    area = auc(negatives, positives)
    areas = np.append(np.linspace(0, 1, 1001), area)
    size = (len(positives) + len(negatives)) / 2 - 1
    variance = areas * (1 - areas) * (1 + size * ((1 - areas) / (2 - areas) + areas / (1 + areas)))
    inside = areas[(areas - area) ** 2 <= 1.96**2 * variance / len(positives) / len(negatives)]
    return float(inside.min()), float(inside.max())


def roc(negatives: Floats, positives: Floats) -> tuple[list[float], list[float]]:
    """The shares of negatives and of positives that pass, as the threshold falls."""
    thresholds = np.append(np.inf, np.unique(np.concatenate([negatives, positives]))[::-1])
    false, true = (
        1 - np.searchsorted(np.sort(side), thresholds) / len(side) for side in (negatives, positives)
    )
    return false.tolist(), true.tolist()
