"""The blend's last stage: average a series' views in the data's units, with intervals that include their spread."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Records, ranges
from fastes.methods.blend.evidence import DISAGREEMENT

REACH = 1.85  # Of a 95% interval, in standard deviations. Fitted to real data.
WIDEST_LOG = 2.0  # An upper bound lies at most e^2 times above its forecast.
LARGEST_LOG = 700  # Whose exponential can be held.
REPORT = ("alpha", "trend_weight", "season_weight", "log_weight")  # Weighted means over a series' candidates.


class Weighed(NamedTuple):
    """A row for each view, grouped by series."""

    views: Records
    scores: Records
    means: Floats
    variances: Floats
    fitted: Floats


def mix(weighed: Weighed, histories: Records, moments: Floats, reports: Floats, fitted: Floats) -> None:
    """Fill in each series' `moments`: its forecast, and the reach of the 95% interval below and above it."""
    _repeat_last(histories, moments)
    if len(views := weighed.views):
        series, firsts, counts = np.unique(views["series"], return_index=True, return_counts=True)
        costs, own = weighed.scores["cost"], histories.take(views["series"])
        weights = np.exp(np.minimum.reduceat(costs, firsts).repeat(counts) - costs)
        weights = (weights / np.add.reduceat(weights, firsts).repeat(counts))[:, None]

        def mean(values: Floats) -> Floats:
            return np.add.reduceat(weights * values, firsts)

        centres, below, above = _out_of_logs(weighed, own)
        moments[0, series] = points = histories["last"][series, None] + mean(centres - own["last"][:, None])
        among = REACH**2 * DISAGREEMENT * (centres - points.repeat(counts, axis=0)) ** 2
        moments[1, series], moments[2, series] = np.sqrt(mean(below**2 + among)), np.sqrt(mean(above**2 + among))
        described = weighed.scores["alpha"], weighed.scores["drift"], views["seasons"] > 0, views["in_logs"]
        reports[series] = mean(np.column_stack(described))
        if len(fitted):
            _mix_fitted(weighed, weights[:, 0] * own["size"], own["begin"], own["end"] - own["begin"], fitted)
    moments *= np.where(histories["known"] > 0, histories["size"], np.nan)[:, None]


def _repeat_last(histories: Records, moments: Floats) -> None:
    """For a series with no view: as uncertain as the one change seen, or else as half its own size."""
    last, span = histories["last"], histories["highest"] - histories["lowest"]
    moments[0] = last[:, None]
    moments[1:] = REACH * np.where(span > 0, span, np.abs(last) / 2)[:, None] * np.sqrt(np.arange(moments.shape[2]) + 1)


def _out_of_logs(weighed: Weighed, histories: Records) -> tuple[Floats, Floats, Floats]:
    """Each view's forecast, and its reach below and above. `histories` has a row for each view."""
    centres, below, logs = weighed.means, REACH * np.sqrt(weighed.variances), weighed.views["in_logs"] > 0
    above, shifts = below.copy(), weighed.views["shift"][logs, None]
    highest, lowest = histories["highest"][logs, None], histories["lowest"][logs, None]
    lengths, steps = (histories["end"] - histories["begin"])[logs, None], np.arange(centres.shape[1])
    # One view must not carry the others far out of the history's scale.
    ceilings = highest + shifts + (highest - lowest) * (1 + 2 * steps / lengths)
    levels = np.minimum(np.exp(np.minimum(centres[logs], LARGEST_LOG)), ceilings)
    centres[logs], above[logs] = levels - shifts, levels * (np.exp(np.minimum(below[logs], WIDEST_LOG)) - 1)
    below[logs] = levels * (1 - np.exp(-below[logs]))
    return centres, below, above


def _mix_fitted(weighed: Weighed, weights: Floats, begins: Ints, lengths: Ints, fitted: Floats) -> None:
    values, places = weighed.fitted[ranges(weighed.views["start"], lengths)], ranges(begins, lengths)
    logs, shifts = weighed.views["in_logs"].repeat(lengths) > 0, weighed.views["shift"].repeat(lengths)
    values[logs] = np.exp(np.minimum(values[logs], LARGEST_LOG)) - shifts[logs]
    fitted[places] = 0
    np.add.at(fitted, places, values * weights.repeat(lengths))
