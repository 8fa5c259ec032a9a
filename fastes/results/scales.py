"""The scales of MASE and RMSSE: the naive forecast's errors in the training data."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel


def naive_lags(periods: Ints, lengths: Ints | int) -> Ints:
    """The naive forecast repeats the last season, if the training data is longer than one."""
    return np.where((periods > 0) & (periods < lengths), periods, 1)


def naive_scales(values: Floats, begins: Ints, ends: Ints, lags: Ints) -> Floats:
    """The mean absolute and the mean squared change over `lag` steps in each `values[begin:end]`; NaN if none."""
    scales = np.empty((2, len(begins)))
    _mean_changes(values, begins, ends, lags, absolute=scales[0], squared=scales[1])
    return scales


@kernel
def _mean_changes(values: Floats, begins: Ints, ends: Ints, lags: Ints, absolute: Floats, squared: Floats) -> None:
    """A run that extends the one before, as an expanding window does, carries its sums on."""
    done, count, total, squares = 0, 0, 0.0, 0.0
    for run in range(len(begins)):
        y, lag = values[begins[run] : ends[run]], lags[run]
        if not (run and begins[run] == begins[run - 1] and lag == lags[run - 1] and len(y) >= done):
            done, count, total, squares = lag, 0, 0.0, 0.0
        for t in range(done, len(y)):
            change, done = abs(y[t] - y[t - lag]), t + 1
            if change == change:
                count, total, squares = count + 1, total + change, squares + change * change
        absolute[run], squared[run] = total / count, squares / count
