"""How much of a shock a smoother still feels at each later step."""

from fastes.base.arrays import Floats
from fastes.jit.compiling import kernel
from fastes.smoothing.model import Models, linear_parameters


@kernel
def smoother_responses(models: Models, responses: Floats) -> None:
    """By row and step. A multiplicative model gets those of its additive twin."""
    for row in range(len(models)):
        alpha, beta, gamma, phi = linear_parameters(models[row])
        level, trend, period = alpha, beta, models[row]["period"]
        responses[row, 0] = 1.0
        for k in range(1, responses.shape[1]):
            trend *= phi
            level += trend
            responses[row, k] = level + gamma * (k % period == 0)
