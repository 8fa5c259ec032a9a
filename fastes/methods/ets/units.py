"""Units for a fit whose errors are extreme. Its states stay in the data's own, unlike in `results.units`."""

import numpy as np

from fastes.base.arrays import Floats, Ints, ranges
from fastes.results.units import EXTREME
from fastes.smoothing.recursion import MUL, SEASON, TREND
from fastes.smoothing.smoothers import Smoothers


def units_for(deviances: Floats, counts: Ints) -> Floats | None:
    """1, or for an extreme series a power of two near the size of its errors. None if no series is extreme."""
    doublings = deviances / (2 * np.log(2) * np.maximum(counts, 1))
    is_extreme = np.isfinite(doublings) & (np.abs(doublings) > EXTREME)
    return 2.0 ** np.where(is_extreme, doublings.round().clip(-1000, 1000), 0) if is_extreme.any() else None


def in_units(smoothers: Smoothers, units: Floats) -> Smoothers:
    """The same smoothers, for each one's data divided by its unit. A multiplicative state has no unit."""
    models, firsts, periods = smoothers.models, smoothers.offsets[:-1], smoothers.models["period"]
    divisors = units.repeat(SEASON + periods)
    divisors[firsts[models["trend"] == MUL] + TREND] = 1
    divisors[ranges(firsts + SEASON, periods * (models["season"] == MUL))] = 1
    return Smoothers(models, smoothers.states / divisors)
