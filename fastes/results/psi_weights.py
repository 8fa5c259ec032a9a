"""Psi weights, which say how forecast errors are correlated over the steps of a horizon.

`psi[series, k]` is the part of a shock that is still felt k steps later, so `psi[series, 0]` is 1. From the weights
follow correlated errors for simulated paths, and the variance of a sum over steps.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel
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
def running_moments(
    points: Floats,
    deviations: Floats,
    psi: Floats,
    series: Ints,
    firsts: Ints,
    offsets: Ints,  # Total `i` takes the steps from `firsts[i]` on, times `weights[offsets[i] : offsets[i + 1]]`.
    weights: Floats,
    means: Floats,  # Beside the weights: those of the total so far.
    variances: Floats,
    moves: Floats,  # Workspace, one for each step.
) -> None:
    """The shock at step k moves step t by scale * psi[t - k], where the scale gives t its standard deviation.

    A total's variance adds up the squares of what each shock does to it.
    """
    for i in range(len(series)):
        own, squares, mean = psi[series[i]], 0.0, 0.0
        for t in range(firsts[i] + offsets[i + 1] - offsets[i]):
            squares, moves[t] = squares + own[t] * own[t], 0.0
            if t >= firsts[i]:
                term, variance = offsets[i] + t - firsts[i], 0.0
                scale = weights[term] * deviations[series[i], t] / np.sqrt(squares)
                for k in range(t + 1):
                    moves[k] += scale * own[t - k]
                    variance += moves[k] * moves[k]
                mean += weights[term] * points[series[i], t]
                means[term], variances[term] = mean, variance
