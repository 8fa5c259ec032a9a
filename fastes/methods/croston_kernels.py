"""The kernel of the methods for intermittent demand, which smooths the size of demands and how often they come."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.jit.compiling import inlined, kernel
from fastes.smoothing.recursion import NONE, update

ALPHA = 0.1
DEFAULT_VARIATION = 0.25  # Assumed until there are two demands to compare.
# The smoothed size and probability of a demand, and the squared coefficient of variation of the sizes.
RATE = np.dtype([("size", "f8"), ("chance", "f8"), ("variation", "f8")])


@inlined
def smooth_level(level: float, y: float) -> float:
    """One step of simple exponential smoothing. The first value is the initial level."""
    return update(NONE, NONE, y, level, 0.0, 0.0, (ALPHA, 0.0, 0.0, 1.0))[0] if level == level else y


@kernel
def smooth_rates(values: Floats, offsets: Ints, every_step: bool, rates: Records, fitted: Floats) -> None:
    """Fill in the `RATE` of each series, and its one-step predictions unless `fitted` is empty.

    The chance of a demand is smoothed at `every_step` (TSB), or else is one over the smoothed interval between demands
    (Croston). A missing value is no part of an interval, and a negative one is no demand.
    """
    for series in range(len(rates)):
        size = interval = chance = np.nan
        waited = demands = mean = squares = 0.0
        for t in range(offsets[series], offsets[series + 1]):
            y = values[t]
            if len(fitted):
                fitted[t] = size * chance if demands else 0.0 if waited else np.nan
            if y != y:
                continue
            waited += 1
            if y > 0:
                size, interval, waited = smooth_level(size, y), smooth_level(interval, waited), 0.0
                demands, deviation = demands + 1, y - mean
                mean += deviation / demands
                squares += deviation * (y - mean)
            chance = smooth_level(chance, 1.0 if y > 0 else 0.0) if every_step else 1 / interval
        rate = rates[series]
        rate["size"], rate["chance"] = (size, chance) if demands else (0.0, 0.0)
        rate["variation"] = squares / (demands - 1) / (mean * mean) if demands > 1 else DEFAULT_VARIATION
