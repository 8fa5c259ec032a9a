"""A series without its steps and spikes, from which the blend takes the season and the slope."""

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import single_use, subroutine
from fastes.jit.lanes import greatest, least

JUMP = 5.5  # Mean absolute surprises. For normal noise, that is over four standard deviations.
FEWEST = 6  # Values that it takes to tell a jump.


@single_use
def find_surprises(z: Floats, period: int, surprises: Floats) -> None:
    """Each change less the usual one at its phase: the mean without the extremes, or of two, the smaller."""
    for phase in range(1, period + 1):
        total, count, lowest, highest = 0.0, 0, np.inf, -np.inf
        for t in range(phase, len(z), period):
            change = z[t] - z[t - 1]
            if change == change:
                total, count = total + change, count + 1
                lowest, highest = least(change, lowest), greatest(change, highest)
        smaller = lowest if abs(lowest) < abs(highest) else highest
        usual = (total - lowest - highest) / (count - 2) if count > 2 else smaller
        for t in range(phase, len(z), period):
            surprises[t] = z[t] - z[t - 1] - usual


@subroutine
def mean_size(surprises: Floats, limit: float) -> float:
    """Of those within the limit, and not zero."""
    total, count = 0.0, 0
    for surprise in surprises:
        counts = (abs(surprise) <= limit) & (abs(surprise) > 1e-13)
        total, count = total + (abs(surprise) if counts else 0.0), count + counts
    return total / greatest(count, 1)


@subroutine
def remove_jumps(z: Floats, period: int, smooth: Floats) -> tuple[float, int, float]:
    """Fill `smooth`. Returns the usual size of a surprise, the step of the last jump or 0, and the jumps' sum."""
    find_surprises(z, period, smooth)
    surprises, last, jumped = smooth[1 : len(z)], 0, 0.0
    total = 0.0
    for surprise in surprises:
        total += greatest(abs(surprise), 0.0)
    usual = mean_size(surprises, JUMP * mean_size(surprises, total / 2 if len(z) >= FEWEST else np.inf))
    limit = JUMP * usual + 1e-12 if len(z) >= FEWEST else np.inf
    smooth[0] = z[0]
    for t in range(1, len(z)):
        if abs(smooth[t]) > limit:
            jumped, last = jumped + smooth[t], t
        smooth[t] = z[t] - jumped
    return usual, last, jumped
