"""The losses behind the backtest metrics."""

import numpy as np

from fastes.base.arrays import Real
from fastes.jit.compiling import inlined
from fastes.jit.lanes import fma, greatest

ABSOLUTE, SQUARED, RELATIVE, SYMMETRIC = range(4)
TINY = float(np.finfo(float).tiny)


@inlined
def add_loss(loss: int, total: Real, error: Real, actual: float) -> Real:
    if loss == ABSOLUTE:
        return total + abs(error)
    if loss == SQUARED:
        return fma(error, error, total)
    if loss == RELATIVE:
        return fma(abs(error), 100 / abs(actual), total)
    return fma(abs(error) / greatest(TINY, abs(actual - error) + abs(actual)), 200, total)  # 0 for 0 is no error.
