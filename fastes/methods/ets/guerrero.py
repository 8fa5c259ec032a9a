"""Choose the parameter of a Box-Cox transform."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel
from fastes.jit.exponentials import exp, log


@kernel
def choose_lambdas(values: Floats, offsets: Ints, periods: Ints, lambdas: Floats, work: Floats) -> None:
    """Guerrero's (1993) Box-Cox parameter: of the hundredths from 0 to 1, the one that evens out the spread."""
    for series in range(len(periods)):
        y, period, count = values[offsets[series] : offsets[series + 1]], max(periods[series], 2), 0
        for first in range(len(y) % period, len(y), period):
            mean = squares = 0.0
            for value in y[first : first + period]:
                mean += value / period
            for value in y[first : first + period]:
                squares += (value - mean) * (value - mean)
            if squares == squares:
                work[2 * count], work[2 * count + 1], count = log(mean), np.sqrt(squares), count + 1
        lambdas[series], lowest = 1.0, np.inf
        for hundredths in range(100, -1, -1):
            total = squares = 0.0
            for k in range(count):
                ratio = work[2 * k + 1] * exp((hundredths / 100 - 1) * work[2 * k])
                total, squares = total + ratio, squares + ratio * ratio
            if squares / (total * total) < lowest * (1 - 1e-12):
                lambdas[series], lowest = hundredths / 100, squares / (total * total)
