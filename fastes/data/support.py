"""What a history says of the values that its series can take: none below zero, only whole numbers, or none at all."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.jit.compiling import kernel

MOST_RETURNS = 0.02  # As a share of the absolute total.
STEPS_PER_RETURN = 10  # Beyond the first return, there may be one in so many steps.
NEGATIVE_SPELL = 3  # So many negatives in a row are no returns.
DESCENT = 4  # Nor is a last value that is reached by so many falls in a row.


@kernel
def find_floors(values: Floats, offsets: Ints, floors: Mask) -> None:
    """Whether each series' negative values, if it has any, look like returns: small, few, apart, and no trend's end."""
    for series in range(len(floors)):
        negative, absolute, last = 0.0, 0.0, np.nan
        count = spell = longest = falls = 0
        for t in range(offsets[series], offsets[series + 1]):
            y = values[t]
            if y == y:
                spell, falls = (spell + 1) * (y < 0), (falls + 1) * (y < last)
                negative, absolute, last = negative - y * (y < 0), absolute + abs(y), y
                count, longest = count + (y < 0), longest + (spell > longest)
        ends_below = spell >= 2 or (spell == 1 and falls >= DESCENT)
        are_few = (count - 1) * STEPS_PER_RETURN <= offsets[series + 1] - offsets[series] and longest < NEGATIVE_SPELL
        floors[series] = negative <= MOST_RETURNS * absolute and are_few and not ends_below


@kernel
def find_whole(values: Floats, offsets: Ints, whole: Mask) -> None:
    for series in range(len(whole)):
        t, end = offsets[series], offsets[series + 1]
        while t < end and not np.floor(values[t]) < values[t]:
            t += 1
        whole[series] = t == end


@kernel
def find_longest_gaps(values: Floats, starts: Ints, ends: Ints, gaps: Ints) -> None:
    """The most missing values in a row."""
    for series in range(len(starts)):
        run = longest = 0
        for t in range(starts[series], ends[series]):
            run = (run + 1) * (values[t] != values[t])
            longest += run > longest
        gaps[series] = longest
