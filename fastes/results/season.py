"""Find the season in a forecast, whatever method made it, by classical decomposition of the forecast itself.

The level at a step is the mean over the one whole season that is centred on it, and the season is the rest.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastes.base.arrays import Floats, Ints


@np.errstate(over="ignore", invalid="ignore")
def find_season(means_up_to: Callable[[int], Floats], periods: Ints | int, horizon: int) -> Floats:
    """What the season adds, by series and step. `means_up_to` forecasts as many steps as it takes to see all of it."""
    periods = np.nan_to_num(periods).astype(np.int64)
    longest = int(np.max(periods))
    means = means_up_to(max(horizon + longest // 2, 2 * longest) if longest > 1 else horizon)
    season = np.zeros((len(means), horizon))
    for period in np.unique(periods[periods > 1]).tolist():
        rows = np.broadcast_to(periods == period, len(means))
        season[rows] = means[rows, :horizon] - _centred_means(means[rows], period)[:, :horizon]
    return np.where(np.isfinite(season), season, 0)


def _centred_means(means: Floats, period: int) -> Floats:
    """The first half season has no centred mean of its own, so the slope of the season after it is drawn back."""
    moving = sliding_window_view(means, period, axis=1).mean(axis=2)
    slopes = (moving[:, [period]] - moving[:, :1]) / period
    centred = moving if period % 2 else (moving[:, :-1] + moving[:, 1:]) / 2
    return np.hstack([centred[:, :1] - slopes * np.arange(period // 2, 0, -1), centred])
