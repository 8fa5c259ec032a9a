"""The losses behind the backtest metrics, and what each window's score needs besides a model's errors."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Real
from fastes.jit.compiling import inlined, kernel
from fastes.jit.lanes import fma, greatest

ABSOLUTE, SQUARED, RELATIVE, SYMMETRIC = range(4)
TINY = float(np.finfo(float).tiny)


@inlined
def add_loss(loss: int, total: Real, error: Real, actual: float) -> Real:
    if loss == ABSOLUTE:
        return total + abs(error)
    if loss == SQUARED:
        return fma(error, error, total)
    if loss == RELATIVE:
        return fma(abs(error), 100 / abs(actual), total)
    return fma(abs(error) / greatest(TINY, abs(actual - error) + abs(actual)), 200, total)  # 0 for 0 is no error.


@kernel
def survey_windows(
    values: Floats,
    offsets: Ints,
    origins: Ints,
    lags: Ints,
    horizon: int,
    train_size: int,
    loss: int,
    counts: Floats,
    naive: Floats,
    scales: Floats,
    zeros: Ints,
) -> None:
    """For each series and window: the values to score, the naive forecast's total loss, and MASE's scale.

    An origin of 0 marks a window that is not used. `zeros` gets the step of a series' first zero among those scored.
    """
    for series in range(len(origins)):
        y, lag = values[offsets[series] : offsets[series + 1]], lags[series]
        begin, done, last, change, pairs = 0, 0, np.nan, 0.0, 0
        for window in range(origins.shape[1]):
            origin = origins[series, window]
            if origin and train_size:
                begin = done = origin - train_size
                last, change, pairs = np.nan, 0.0, 0
            for t in range(done, origin):
                last = y[t] if y[t] == y[t] else last
                if t - lag >= begin and not np.isnan(y[t] - y[t - lag]):
                    change, pairs = change + abs(y[t] - y[t - lag]), pairs + 1
            done, count, total = origin, 0, 0.0
            for t in range(origin, origin + horizon if origin and last == last else 0):
                if y[t] == y[t]:
                    count, total = count + 1, add_loss(loss, total, y[t] - last, y[t])
                if y[t] == 0 and zeros[series] < 0:
                    zeros[series] = t
            counts[series, window], naive[series, window] = count, total
            scales[series, window] = change / max(pairs, 1)
