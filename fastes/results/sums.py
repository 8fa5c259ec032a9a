"""The mean and variance of a sum over steps, whose errors run together as in `distribution.correlated`."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel
from fastes.jit.lanes import greatest, least


@kernel
def sum_steps(
    points: Floats,
    deviations: Floats,
    responses: Floats,
    series: Ints,
    firsts: Ints,
    ends: Ints,
    means: Floats,
    variances: Floats,
    scales: Floats,  # Workspace, one for each step.
) -> None:
    """Sum `i` is over steps `firsts[i]` up to `ends[i]` of `series[i]`. The sums of a series should stand together.

    The shock at step k moves step t by scales[t] * responses[t - k], where the scale gives t its deviation. A sum's
    variance adds up the squares of what each shock does to it. Most responses soon settle at a lasting value, which
    needs only a running total of the scales.
    """
    horizon, settled, lasting = points.shape[1], 0, 0.0
    for i in range(len(series)):
        row, first, end = series[i], firsts[i], ends[i]
        if i == 0 or row != series[i - 1]:
            squares, settled, lasting = 0.0, 0, responses[row, horizon - 1]
            for t in range(horizon):
                squares += responses[row, t] * responses[row, t]
                scales[t] = deviations[row, t] / np.sqrt(squares)
                if responses[row, t] != lasting:
                    settled = t + 1
        mean = variance = later_scales = 0.0
        earliest = greatest(first - settled, 0)
        for k in range(end - 1, earliest - 1, -1):
            if k >= first:
                mean, later_scales = mean + points[row, k], later_scales + scales[k]
            moved = lasting * later_scales
            for t in range(greatest(k, first), least(k + settled, end)):
                moved += (responses[row, t - k] - lasting) * scales[t]
            variance += moved * moved
        moved = lasting * later_scales  # By each of the shocks before the earliest.
        means[i], variances[i] = mean, variance + earliest * moved * moved
