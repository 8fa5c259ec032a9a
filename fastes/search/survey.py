"""What each window's score needs besides a model's errors."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel
from fastes.smoothing.losses import add_loss


@kernel
def survey_windows(
    values: Floats,
    offsets: Ints,
    origins: Ints,
    horizon: int,
    train_size: int,
    loss: int,
    counts: Floats,
    volumes: Floats,
    naive: Floats,
    zeros: Ints,
) -> None:
    """For each series and window: the number of values to score, their total size, and the naive forecast's loss.

    An origin of 0 marks a window that is not used. `zeros` gets the step of a series' first zero among those scored.
    """
    for series in range(len(origins)):
        y, done, last = values[offsets[series] : offsets[series + 1]], 0, np.nan
        for window in range(origins.shape[1]):
            origin = origins[series, window]
            if origin and train_size:
                done, last = origin - train_size, np.nan
            for t in range(done, origin):
                last = y[t] if y[t] == y[t] else last
            done, count, volume, total = origin, 0, 0.0, 0.0
            for t in range(origin, origin + horizon if origin and last == last else 0):
                if y[t] == y[t]:
                    count, volume, total = count + 1, volume + abs(y[t]), add_loss(loss, total, y[t] - last, y[t])
                if y[t] == 0 and zeros[series] < 0:
                    zeros[series] = t
            counts[series, window], volumes[series, window], naive[series, window] = count, volume, total
