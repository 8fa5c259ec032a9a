"""Take multipliers out of values, and put them back. A series around zero is shifted meanwhile."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.data.runs import copy
from fastes.jit.compiling import kernel
from fastes.jit.lanes import greatest
from fastes.smoothing.decomposition import fill_gaps

HIDDEN = 0.15  # Under a smaller multiplier, a row says too little about the level.


@kernel
def take_out(
    values: Floats, offsets: Ints, shifts: Floats, periods: Ints, fill: bool, multipliers: Floats, work: Floats
) -> None:
    """Replace the multipliers by the values without them. Hidden rows become missing, unless first or to be filled."""
    for series, shift in enumerate(shifts):
        y, out = values[offsets[series] : offsets[series + 1]], multipliers[offsets[series] : offsets[series + 1]]
        known = 0
        for t in range(len(y)):
            out[t] = (y[t] - shift * (out[t] - 1)) / out[t] if out[t] > HIDDEN else np.nan
            known += out[t] == out[t]
        if not known:
            copy(y, out)
        elif fill or out[0] != out[0]:
            fill_gaps(out, greatest(periods[series], 1), work)
            copy(work[: len(y) if fill else 1], out)


def put_back(values: Floats, multipliers: Floats, shifts: Floats) -> Floats:
    """It overwrites the values."""
    values *= multipliers
    if shifts.any():
        values += shifts * (multipliers - 1) * (multipliers > 0)
    return values
