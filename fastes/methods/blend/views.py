"""The blend's views of a series: plain or in logs, with some seasons taken out, which may then change or hold still.

Views are laid end to end. Each has a `VIEW` row, a run of `adjusted` values, and a run of the seasonal `patterns`
taken out of them, which goes on through the horizon.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.data.runs import copy
from fastes.jit.compiling import kernel, merged
from fastes.jit.exponentials import log
from fastes.jit.lanes import greatest, least, root
from fastes.methods.blend.seasons import remove_season
from fastes.smoothing.seasons import holds_season

GAMMA = 0.65  # How fast a season changes if it stands far above the noise. A faint one changes more slowly.
FEW_ZEROS = 0.1  # With more, demand is intermittent, and logs would forecast its median of zero.
NEXT_TO_NOTHING = 0.01  # Of the mean. Such values count as zeros: in logs they would outweigh all the rest.
LOG_SHIFT = 0.1  # Of the mean: added before taking logs of a series with zeros.
STILL = 4  # A period for a season that never changes. Any will do; this one keeps a store away from the next load.
FEWEST = 3  # Values that it takes to judge a model.

VIEW = np.dtype(
    [
        ("series", "i8"),
        ("start", "i8"),  # Of its two runs.
        ("in_logs", "i8"),
        ("shift", "f8"),  # Added before taking logs.
        ("zeros", "f8"),  # Their share of the series.
        ("seasons", "i8"),  # How many were taken out, the shortest first,
        ("freedom", "f8"),  # and their degrees of freedom.
        ("period", "i8"),  # Of the season that changes,
        ("gamma", "f8"),  # and how fast it does.
    ]
)


def most_views(periods: int) -> int:
    return 2 * (2 * periods + 2)


@merged
def count_scales(y: Floats, known: int) -> tuple[int, float]:
    """2 if a series can be viewed in logs too, 1 if only plain, 0 if it is too short; and its share of zeros."""
    zeros, lowest = 0.0, np.inf
    for value in y:
        zeros, lowest = zeros + (abs(value) < NEXT_TO_NOTHING) / len(y), least(value, lowest)
    return 0 if known < FEWEST else 2 if lowest >= 0 and zeros < FEW_ZEROS else 1, zeros


@merged
def seasonal_gamma(adjusted: Floats, strength: float) -> float:
    """From the variance of the season, beside that of the noise."""
    noise = 0.0
    for t in range(1, len(adjusted)):
        change = adjusted[t] - adjusted[t - 1]
        noise += greatest(change * change, 0.0) / (2 * len(adjusted))
    return GAMMA * root(strength / (strength + noise))


@merged
def count_changes(periods: Ints, seasons: int, strength: float) -> int:
    """The ways to go on: no season changes; the shortest does; or the second does, if the first is part of it."""
    if not seasons:
        return 1
    return 0 if strength < 1e-20 else 3 if seasons == 2 and periods[1] % periods[0] == 0 else 2


@kernel
def make_views(
    scaled: Floats,
    histories: Records,
    periods: Ints,  # A rising row for each series, padded with zeros.
    horizon: int,
    views: Records,
    adjusted: Floats,
    patterns: Floats,
    work: Floats,
) -> int:
    """Returns the number of views."""
    count = start = 0
    for series in range(len(periods)):
        history, own = histories[series], periods[series]
        y = scaled[history["begin"] : history["end"]]
        z, pattern, scratch = work[: len(y)], work[len(y) : 2 * len(y) + horizon], work[2 * len(y) + horizon :]
        scales, zeros = count_scales(y, history["known"])
        for in_logs in range(scales):
            shift, freedom, strength, gamma = LOG_SHIFT if zeros else 0.0, 0.0, 0.0, 0.0
            for t in range(len(y)):
                z[t] = log(y[t] + shift) if in_logs else y[t]
            for t in range(len(pattern)):
                pattern[t] = 0.0
            for seasons in range(len(own) + 1):
                if seasons:
                    if not holds_season(len(y), own[seasons - 1]):
                        break
                    taken, variance = remove_season(z, own[seasons - 1], pattern, scratch)
                    freedom, strength = freedom + taken, strength if strength else variance
                    gamma = seasonal_gamma(z, strength)
                for changing in range(count_changes(own, seasons, strength)):
                    view = views[count]
                    view["series"], view["start"], view["zeros"] = series, start, zeros
                    view["in_logs"], view["shift"], view["seasons"], view["freedom"] = in_logs, shift, seasons, freedom
                    view["period"], view["gamma"] = (own[changing - 1], gamma) if changing else (STILL, 0.0)
                    copy(z, adjusted[start:])
                    copy(pattern, patterns[start:])
                    count, start = count + 1, start + len(pattern)
    return count
