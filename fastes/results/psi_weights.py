"""Psi weights, which say how forecast errors are correlated over the steps of a horizon.

`psi[series, k]` is the part of a shock that is still felt k steps later, so `psi[series, 0]` is 1. From the weights
follow correlated errors for simulated paths, and the variance of a sum over steps.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel
from fastes.jit.lanes import greatest, least
from fastes.smoothing.model import Models, linear_parameters


def level_psi_weights(alphas: Floats, horizon: int) -> Floats:
    """The psi weights of simple exponential smoothing: the level keeps a share alpha of each shock."""
    return np.where(np.arange(horizon) == 0, 1.0, alphas[:, None])


@kernel
def smoother_psi_weights(models: Models, psi: Floats) -> None:
    """Fill in the psi weights of each model. A multiplicative model gets those of its additive counterpart."""
    for row in range(len(models)):
        alpha, beta, gamma, phi = linear_parameters(models[row])
        level, trend, period = alpha, beta, models[row]["period"]
        psi[row, 0] = 1.0
        for k in range(1, psi.shape[1]):
            trend *= phi
            level += trend
            psi[row, k] = level + gamma * (k % period == 0)


def normalise_psi_weights(psi: Floats) -> Floats:
    """Scale a weighted sum of psi weights so that the first is 1. A series with no errors gets all ones."""
    first = psi[:, :1]
    return np.divide(psi, first, out=np.ones_like(psi), where=first > 0)


def correlate_shocks(shocks: Floats, psi: Floats) -> Floats:
    """Turn independent standard normal shocks into standard normal errors that are correlated over the steps."""
    return accumulate_shocks(shocks, psi) / unit_deviations(psi)


def accumulate_shocks(shocks: Floats, psi: Floats) -> Floats:
    """The error at each step: the sum of all the shocks so far, each times its psi weight."""
    horizon = shocks.shape[-1]
    spectrum = np.fft.rfft(shocks, 2 * horizon) * np.fft.rfft(psi, 2 * horizon)
    return np.fft.irfft(spectrum, 2 * horizon)[..., :horizon]


def unit_deviations(psi: Floats) -> Floats:
    """The standard deviation of the error at each step, for shocks with a standard deviation of 1."""
    return np.sqrt(np.cumsum(psi**2, axis=-1))


@kernel
def sum_steps(
    points: Floats,
    deviations: Floats,
    psi: Floats,
    series: Ints,
    firsts: Ints,
    ends: Ints,
    means: Floats,
    variances: Floats,
    scales: Floats,  # Workspace, one for each step.
) -> None:
    """The mean and variance of each sum `i`, which covers steps `firsts[i]` up to `ends[i]` of `series[i]`.

    The shock at step k moves step t by scales[t] * psi[t - k], where the scale gives t its standard deviation. A sum's
    variance adds up the squares of what each shock does to it. Most psi weights soon settle at a lasting value, which
    needs only a running total of the scales. It is fastest if the sums of a series are adjacent.
    """
    horizon, settled, lasting = points.shape[1], 0, 0.0
    for i in range(len(series)):
        row, first, end = series[i], firsts[i], ends[i]
        if i == 0 or row != series[i - 1]:
            squares, settled, lasting = 0.0, 0, psi[row, horizon - 1]
            for t in range(horizon):
                squares += psi[row, t] * psi[row, t]
                scales[t] = deviations[row, t] / np.sqrt(squares)
                if psi[row, t] != lasting:
                    settled = t + 1
        mean = variance = later_scales = 0.0
        earliest = greatest(first - settled, 0)
        for k in range(end - 1, earliest - 1, -1):
            if k >= first:
                mean, later_scales = mean + points[row, k], later_scales + scales[k]
            moved = lasting * later_scales
            for t in range(greatest(k, first), least(k + settled, end)):
                moved += (psi[row, t - k] - lasting) * scales[t]
            variance += moved * moved
        moved = lasting * later_scales  # By each of the shocks before the earliest.
        means[i], variances[i] = mean, variance + earliest * moved * moved
