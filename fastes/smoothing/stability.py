"""Whether a smoother is stable: whether old data loses weight with age."""

import math

import numpy as np

from fastes.base.arrays import Mask
from fastes.jit.compiling import inlined, kernel
from fastes.jit.lanes import greatest, least
from fastes.smoothing.model import Models, linear_parameters


@inlined
def is_stable(alpha: float, beta: float, gamma: float, phi: float, period: int) -> bool:
    """For state-space parameters in [0, 1]. Only a trend and a season together can be unstable.

    With H the filter from data to errors of the same model without a season, the characteristic roots solve
    z^period = 1 - gamma H(z). On the unit circle the right side exceeds 1 in size only at frequencies below `edge`.
    By the argument principle, a root lies outside the circle just if the two sides' phases drift a whole turn apart
    by then. A multiplicative model is judged by its additive twin.
    """
    if gamma == 0 or phi * beta == 0:
        return True
    distance = phi * beta * (1 + phi) / (2 - alpha - gamma + 1e-300) + 1e-300  # Squared, from phi to that edge.
    cosine = (1 + phi * phi - distance) / (2 * phi + 1e-300)
    edge = math.acos(least(1.0, greatest(-1.0, cosine)))
    drift = period * edge + 2 * math.atan2(gamma * math.tan(edge / 2), alpha + phi * beta * (1 - phi) / distance)
    return drift <= 2 * math.pi + 1e-9


def are_stable(models: Models) -> Mask:
    stable = np.empty(models.shape, bool)
    _find_stable(models.ravel(), stable=stable.ravel())
    return stable


@kernel
def _find_stable(models: Models, stable: Mask) -> None:
    for row in range(len(models)):
        alpha, beta, gamma, phi = linear_parameters(models[row])
        stable[row] = is_stable(alpha, beta, gamma, phi, models[row]["period"])
