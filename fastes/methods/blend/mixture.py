"""The blend's last stage: average a series' views in the data's units, with intervals that include their spread."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, ranges
from fastes.methods.blend.evidence import COST, DISAGREEMENT, MEAN_ALPHA, MEAN_DRIFT
from fastes.methods.blend.history import BEGIN, END, HIGHEST, LAST, LOWEST, SIZE
from fastes.methods.blend.views import AT, IN_LOGS, SEASONS_OUT, SERIES, SHIFT

REACH = 1.85  # Of a 95% interval, in standard deviations. Fitted to real data.
WIDEST_LOG = 2.0  # An upper bound lies at most e^2 times above its forecast.
REPORT = ("alpha", "trend_weight", "season_weight", "log_weight")  # Weighted means over a series' candidates.


class Views(NamedTuple):
    """A row for each view, grouped by series. See `kernels.views` and `kernels.evidence`."""

    places: Ints
    traits: Floats
    verdicts: Floats
    means: Floats
    variances: Floats
    fitted: Floats


def mix(views: Views, histories: Ints, extents: Floats, moments: Floats, reports: Floats, fitted: Floats) -> None:
    """Fill in each series' `moments`: its forecast, and the reach of the 95% interval below and above it.

    A series with no view repeats its last value, as uncertain as the one change seen, or else as half its own size.
    """
    steps, last, span = np.arange(moments.shape[2]), extents[:, LAST, None], extents[:, HIGHEST] - extents[:, LOWEST]
    moments[0], moments[1:] = (
        last,
        REACH * np.where(span[:, None] > 0, span[:, None], np.abs(last) / 2) * np.sqrt(steps + 1),
    )
    if len(owners := views.places[:, SERIES]):
        series, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
        weights = np.exp(np.minimum.reduceat(views.verdicts[:, COST], firsts).repeat(counts) - views.verdicts[:, COST])
        weights = (weights / np.add.reduceat(weights, firsts).repeat(counts))[:, None]

        def mean(values: Floats) -> Floats:
            return np.add.reduceat(weights * values, firsts)

        lengths, logs = (histories[:, END] - histories[:, BEGIN])[owners], views.traits[:, IN_LOGS] > 0
        centres, below = views.means, REACH * np.sqrt(views.variances)
        above, shifts, own = below.copy(), views.traits[logs, SHIFT, None], owners[logs, None]
        # One view must not carry the others far out of the history's scale.
        ceilings = extents[own, HIGHEST] + shifts + span[own] * (1 + 2 * steps / lengths[logs, None])
        levels = np.minimum(np.exp(np.minimum(centres[logs], 700)), ceilings)
        centres[logs], above[logs] = levels - shifts, levels * (np.exp(np.minimum(below[logs], WIDEST_LOG)) - 1)
        below[logs] = levels * (1 - np.exp(-below[logs]))
        moments[0, series] = points = last[series] + mean(centres - last[owners])
        among = REACH**2 * DISAGREEMENT * (centres - points.repeat(counts, axis=0)) ** 2
        moments[1, series], moments[2, series] = np.sqrt(mean(below**2 + among)), np.sqrt(mean(above**2 + among))
        traits = views.verdicts[:, MEAN_ALPHA], views.verdicts[:, MEAN_DRIFT], views.places[:, SEASONS_OUT] > 0, logs
        reports[series] = mean(np.column_stack(traits))
        if len(fitted):
            _mix_fitted(views, weights[:, 0] * extents[owners, SIZE], histories[owners, BEGIN], lengths, fitted)
    moments *= extents[:, SIZE, None]


def _mix_fitted(views: Views, weights: Floats, begins: Ints, lengths: Ints, fitted: Floats) -> None:
    values, places = views.fitted[ranges(views.places[:, AT], lengths)], ranges(begins, lengths)
    logs, shifts = views.traits[:, [IN_LOGS, SHIFT]].repeat(lengths, axis=0).T
    values[logs > 0] = np.exp(np.minimum(values[logs > 0], 700)) - shifts[logs > 0]
    fitted[places] = 0
    np.add.at(fitted, places, values * weights.repeat(lengths))
