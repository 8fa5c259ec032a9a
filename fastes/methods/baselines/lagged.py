"""Forecasts that are a constant plus a weighted sum of earlier values: naive, mean, drift, moving average, AR."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel


@kernel
def continue_lagged(
    values: Floats,
    offsets: Ints,
    series: Ints,
    lags: Ints,
    weights: Floats,
    constants: Floats,
    points: Floats,
    variances: Floats,
    responses: Floats,
    fitted: Floats,
    work: Floats,
) -> None:
    """Run y[t] = constant + sum of weight * y[t - lag] over each series and on into the future.

    `weights` has one row, or a row per series. A missing value is replaced by its prediction, or before there is one
    by the value before it. A variance is the mean squared error times the summed squares of the impulse response.
    """
    horizon, reach = points.shape[1], lags[-1] if len(lags) else 0
    for row in series:
        y, own = values[offsets[row] : offsets[row + 1]], weights[min(row, len(weights) - 1)]
        squares, count, n = 0.0, 0, len(y)
        for t in range(n + horizon):
            prediction = constants[row] if t >= reach else np.nan
            for k in range(len(lags) if t >= reach else 0):
                prediction += own[k] * work[t - lags[k]]
            work[t] = y[t] if t < n and y[t] == y[t] else prediction if t >= reach else work[t - 1]
            if t >= n:
                points[row, t - n] = prediction
            elif y[t] == y[t] and t >= reach:
                squares, count = squares + (y[t] - prediction) * (y[t] - prediction), count + 1
            if t < n and len(fitted):
                fitted[offsets[row] + t] = prediction
        total, response = 0.0, responses[row]
        for h in range(horizon):
            response[h] = h == 0
            for k in range(len(lags)):
                response[h] += own[k] * response[h - lags[k]] if lags[k] <= h else 0.0
            total += response[h] * response[h]
            variances[row, h] = total * (squares / count if count else y[0] * y[0] / 4)


@kernel
def summarise(values: Floats, offsets: Ints, counts: Floats, means: Floats, drifts: Floats) -> None:
    """Each series' number of values, their mean, and the slope from the first to the last."""
    for row in range(len(counts)):
        y, count, total, last = values[offsets[row] : offsets[row + 1]], 0, 0.0, 0
        for t in range(len(y)):
            if y[t] == y[t]:
                count, total, last = count + 1, total + y[t], t
        counts[row], means[row], drifts[row] = count, total / count, (y[last] - y[0]) / last if last else 0.0
