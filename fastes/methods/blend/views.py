"""The blend's views of a series: plain or in logs, with some seasons taken out, which may then change or hold still.

Views are laid end to end. Each has a row of `places` and of `traits`, and a run of `adjusted` values and of the
seasonal `patterns` taken out of them. A pattern runs on through the horizon.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import compile_small, kernel
from fastes.jit.exponentials import log
from fastes.jit.lanes import greatest, least, root
from fastes.methods.blend.history import BEGIN, END, KNOWN
from fastes.methods.blend.seasons import remove_season
from fastes.smoothing.recursion import usable_period

GAMMA = 0.65  # How fast a season changes if it stands far above the noise. A faint one changes more slowly.
FEW_ZEROS = 0.1  # With more, demand is intermittent, and logs would forecast its median of zero.
NEXT_TO_NOTHING = 0.01  # Of the mean. Such values count as zeros: in logs they would outweigh all the rest.
LOG_SHIFT = 0.1  # Of the mean: added before taking logs of a series with zeros.
STILL = 4  # A period for a season that never changes. Any will do; this one keeps a store away from the next load.
FEWEST = 3  # Values that it takes to judge a model.

SERIES, AT, PERIOD, SEASONS_OUT = range(4)  # The columns of `places`. PERIOD is that of the season that changes.
IN_LOGS, SHIFT, ZEROS, SPENT, RATE = range(5)  # Of `traits`: also the share of zeros, the degrees of freedom, gamma.


def most_views(periods: int) -> int:
    return 2 * (2 * periods + 2)


@kernel
def make_views(
    scaled: Floats,
    histories: Ints,
    periods: Ints,
    horizon: int,
    places: Ints,
    traits: Floats,
    adjusted: Floats,
    patterns: Floats,
    work: Floats,
) -> int:
    """Returns the number of views. `periods` has a rising row for each series, padded with zeros."""
    compile_small()
    view = at = 0
    for series in range(len(periods)):
        y, own, zeros, lowest = scaled[histories[series, BEGIN] : histories[series, END]], periods[series], 0.0, np.inf
        n = len(y)
        z, pattern = work[:n], work[n : 2 * n + horizon]
        for value in y:
            zeros, lowest = zeros + (abs(value) < NEXT_TO_NOTHING) / n, least(value, lowest)
        for in_logs in range(0 if histories[series, KNOWN] < FEWEST else 2 if lowest >= 0 and zeros < FEW_ZEROS else 1):
            shift, spent, strength, gamma = LOG_SHIFT if zeros else 0.0, 0.0, 0.0, 0.0
            for t in range(n):
                z[t] = log(y[t] + shift) if in_logs else y[t]
            for t in range(n + horizon):
                pattern[t] = 0.0
            for out in range(len(own) + 1):
                choices = 1
                if out:
                    if usable_period(own[out - 1], n) == 1:
                        break
                    freedom, variance = remove_season(z, own[out - 1], pattern, work[2 * n + horizon :])
                    spent, strength, noise = spent + freedom, strength if strength else variance, 0.0
                    for t in range(1, n):
                        noise += greatest((z[t] - z[t - 1]) * (z[t] - z[t - 1]), 0.0) / (2 * n)
                    gamma = GAMMA * root(strength / (strength + noise))
                    # No season changes; the shortest does; or the second does, if the first is part of it.
                    choices = 0 if strength < 1e-20 else 3 if out == 2 and own[1] % own[0] == 0 else 2
                for choice in range(choices):
                    place, trait, values, taken = places[view], traits[view], adjusted[at:], patterns[at:]
                    place[SERIES], place[AT], place[SEASONS_OUT] = series, at, out
                    trait[IN_LOGS], trait[SHIFT], trait[ZEROS], trait[SPENT] = in_logs, shift, zeros, spent
                    place[PERIOD], trait[RATE] = (own[choice - 1], gamma) if choice else (STILL, 0.0)
                    for t in range(n):
                        values[t] = z[t]
                    for t in range(n + horizon):
                        taken[t] = pattern[t]
                    view, at = view + 1, at + n + horizon
    return view
