"""Kernels for forecasts that are a constant plus a weighted sum of earlier values: the baselines, and AR models."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel


@kernel
def forecast_from_lags(
    values: Floats,
    offsets: Ints,
    series: Ints,
    lags: Ints,
    weights: Floats,
    constants: Floats,
    points: Floats,
    variances: Floats,
    psi_weights: Floats,
    fitted: Floats,
    work: Floats,
) -> None:
    """Run y[t] = constant + sum of weight * y[t - lag] over each series and on into the future.

    `weights` has one row, or a row per series. A missing value is replaced by its prediction, or before there is one by
    the value before it. A variance is the mean squared error times the running sum of the squared psi weights. `fitted`
    may be empty.
    """
    horizon, longest_lag = points.shape[1], lags[-1] if len(lags) else 0
    for row in series:
        y, row_weights = values[offsets[row] : offsets[row + 1]], weights[min(row, len(weights) - 1)]
        squares, count, n = 0.0, 0, len(y)
        for t in range(n + horizon):
            prediction = constants[row] if t >= longest_lag else np.nan
            for k in range(len(lags) if t >= longest_lag else 0):
                prediction += row_weights[k] * work[t - lags[k]]
            work[t] = y[t] if t < n and y[t] == y[t] else prediction if t >= longest_lag else work[t - 1]
            if t >= n:
                points[row, t - n] = prediction
            elif y[t] == y[t] and t >= longest_lag:
                squares, count = squares + (y[t] - prediction) * (y[t] - prediction), count + 1
            if t < n and len(fitted):
                fitted[offsets[row] + t] = prediction
        total, psi = 0.0, psi_weights[row]
        for h in range(horizon):
            psi[h] = h == 0
            for k in range(len(lags)):
                psi[h] += row_weights[k] * psi[h - lags[k]] if lags[k] <= h else 0.0
            total += psi[h] * psi[h]
            variances[row, h] = total * (squares / count if count else y[0] * y[0] / 4)


@kernel
def find_means_and_slopes(values: Floats, offsets: Ints, counts: Floats, means: Floats, drifts: Floats) -> None:
    """Each series' number of values, their mean, and the slope from the first to the last."""
    for row in range(len(counts)):
        y, count, total, last = values[offsets[row] : offsets[row + 1]], 0, 0.0, 0
        for t in range(len(y)):
            if y[t] == y[t]:
                count, total, last = count + 1, total + y[t], t
        counts[row], means[row], drifts[row] = count, total / count, (y[last] - y[0]) / last if last else 0.0
