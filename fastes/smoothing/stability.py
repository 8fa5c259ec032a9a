"""Whether a smoother is stable: whether old data loses weight with age."""

import numpy as np

from fastes.base.arrays import Mask, Real
from fastes.jit.compiling import everywhere, kernel
from fastes.smoothing.model import Models, linear_parameters


@everywhere
def is_stable(alpha: Real, beta: Real, gamma: Real, phi: Real, period: Real) -> Real:
    """For state-space parameters in [0, 1], as floats or arrays. Only a trend and a season together can be unstable.

    With H the filter from data to errors of the same model without a season, the characteristic roots solve
    z^period = 1 - gamma H(z). On the unit circle the right side exceeds 1 in size only at frequencies below `edge`.
    By the argument principle, a root lies outside the circle just if the two sides' phases drift a whole turn apart
    by then. A multiplicative model is judged by its additive twin.
    """
    distance = phi * beta * (1 + phi) / (2 - alpha - gamma + 1e-300) + 1e-300  # Squared, from phi to that edge.
    cosine = (1 + phi * phi - distance) / (2 * phi + 1e-300)
    edge = np.arccos(np.minimum(np.maximum(cosine, -1.0), 1.0))
    drift = period * edge + 2 * np.arctan2(gamma * np.tan(edge / 2), alpha + phi * beta * (1 - phi) / distance)
    return (drift <= 2 * np.pi + 1e-9) | (gamma == 0) | (phi * beta == 0)


def are_stable(models: Models) -> Mask:
    stable = np.empty(models.shape, bool)
    _find_stable(models.ravel(), stable=stable.ravel())
    return stable


@kernel
def _find_stable(models: Models, stable: Mask) -> None:
    for row in range(len(models)):
        alpha, beta, gamma, phi = linear_parameters(models[row])
        stable[row] = is_stable(alpha, beta, gamma, phi, models[row]["period"])
