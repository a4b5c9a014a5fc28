"""From raw scores to the share of texts that are less surprising."""

from dataclasses import replace

import numpy as np

from serendex_models.surprise.corpus import Floats, Ints
from serendex_models.surprise.scoring import standardise
from serendex_models.surprise.tables import Calibration

_LENGTH_BANDS = 24
_BAND_TEXTS = 150
# Texts that score 0 count as less surprising than the rest, but not so far that the rest all seem high.
_LEAST_JUDGED_SHARE = 0.7
_BAND_GROWTH = 1.08  # each band starts at a length this many times that of the last
# Closer together in the tails, above all at the top, where the order of the hits is decided.
_SHARES = np.concatenate(
    [[0, 0.002, 0.007], np.linspace(0.02, 0.98, 49), [0.99, 0.995, 0.998, 0.999, 0.9997]]
)
# These bound the score's slope. Many equal texts would otherwise make a step, at which the rounding errors of
# Python and of the cluster could give different scores.
_STEEPEST = 30
_LEAST_SCALE, _LEAST_BLEND_SCALE = 0.1, 2.5  # the default's raw score has a far wider range
# New and training texts are made to agree at these quantiles: the upper half, which is what gets boosted.
_MATCHED = np.array([0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97])
_NEW_SCALES = 0.5, 4.0
_FEWEST_NEW_TEXTS = 10


def fit_calibration(raw: Floats, lengths: Ints, *, by_length: bool) -> Calibration:
    """From the raw scores of training texts. A text with nothing to judge has a length of 0."""
    judged = lengths > 1
    raw, lengths = raw[judged], lengths[judged]
    bands = _bands(lengths) if by_length else [np.arange(len(raw))]
    middles = np.array([lengths[band].mean() for band in bands])
    centres = np.array([np.median(raw[band]) for band in bands])
    least = max(0.1 * raw.std(), _LEAST_BLEND_SCALE if by_length else _LEAST_SCALE)
    scales = np.array([max(np.quantile(raw[band], 0.95) - np.median(raw[band]), least) for band in bands])
    standard = (raw - np.interp(lengths, middles, centres)) / np.interp(lengths, middles, scales)
    knots = np.quantile(standard, _SHARES)
    shares = 1 - (1 - _SHARES) * max(judged.mean(), _LEAST_JUDGED_SHARE)
    ramp = _SHARES / _STEEPEST
    knots, shares = np.maximum.accumulate(knots - ramp) + ramp, np.maximum(shares, 1e-4)
    # Long tails keep texts in order that lie beyond anything seen in training.
    knots = np.concatenate([[knots[0] - 20], knots, [knots[-1] + 2, knots[-1] + 20]])
    shares = np.concatenate([[0], shares, [1 - (1 - shares[-1]) / 4, 1]])
    return Calibration(middles, centres, scales, knots, shares)


def allow_for_new_texts(
    calibration: Calibration, trained: tuple[Floats, Ints], new: tuple[Floats, Ints]
) -> Calibration:
    """Add the map under which new texts score as training texts do. Each pair is raw scores and lengths."""
    if min(len(trained[0]), len(new[0])) < _FEWEST_NEW_TEXTS:
        return calibration
    old_levels, new_levels = (
        np.quantile(standardise(calibration, *texts), _MATCHED) for texts in (trained, new)
    )
    scale = float(np.clip((new_levels.std() + 0.01) / (old_levels.std() + 0.01), *_NEW_SCALES))
    return replace(
        calibration, new_shift=float(new_levels.mean() - scale * old_levels.mean()), new_scale=scale
    )


def _bands(lengths: Ints) -> list[Ints]:
    """The texts, in bands of like length that each hold enough to measure."""
    enough = max(_BAND_TEXTS, len(lengths) // (4 * _LENGTH_BANDS))
    order = np.argsort(lengths, kind="stable")
    starts = [0]
    for start in np.flatnonzero(np.diff(lengths[order])) + 1:
        longer = lengths[order[start]] >= _BAND_GROWTH * lengths[order[starts[-1]]]
        if longer and min(start - starts[-1], len(order) - start) >= enough:
            starts.append(int(start))
    return np.split(order, starts[1:])
