"""Add up the rows of each series by period, where the periods are the steps of a rule of `clocks`."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.data.clocks import DAY, Rules, locate
from fastes.jit.compiling import kernel


@kernel
def add_to_periods(
    values: Floats,
    wall: Ints,
    utc: Ints,
    starts: Ints,
    ends: Ints,
    rules: Rules,
    day: int,
    offsets: Ints,
    skip_missing: bool,
    sums: Floats,
    counts: Ints,
) -> None:
    """Series i has the periods `offsets[i]:offsets[i + 1]` of `sums` and `counts`. Rows outside them are left out."""
    for series in range(len(starts)):
        clock, first, step = rules[series]["clock"], rules[series]["first"], rules[series]["step"]
        totals, tallies, period = sums[offsets[series] : offsets[series + 1]], counts[offsets[series] :], 0
        position = midnight = 0
        for row in range(starts[series], ends[series]):
            if row == starts[series] or clock > DAY or not midnight <= wall[row] < midnight + day:
                position, midnight = locate(clock, wall[row], utc[row], day)[0] - first, wall[row] // day * day
            if not 0 <= position - period * step < step:
                period = position // step
            if 0 <= period < len(totals) and not (skip_missing and np.isnan(values[row])):
                totals[period] += values[row]
                tallies[period] += 1
