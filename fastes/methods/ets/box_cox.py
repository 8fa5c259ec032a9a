"""The Box-Cox transform, with one lambda for each series: (y^lambda - 1) / lambda, or log y at 0."""

from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.errors import invalid
from fastes.jit.compiling import kernel
from fastes.jit.exponentials import exp, log

Transform: TypeAlias = Literal["log", "boxcox"] | float | None


def as_lambdas(transform: Transform, values: Floats, offsets: Ints, periods: Ints) -> Floats | None:
    """The lambda of each series that `transform=` asks for; None for no transform."""
    if transform is None:
        return None
    if transform in ("boxcox", "box-cox"):
        lambdas, work = np.empty(len(periods)), np.empty(np.diff(offsets).max() + 2)
        guerrero_lambdas(values, offsets, periods, lambdas=lambdas, work=work)
        return lambdas
    if transform != "log" and (
        isinstance(transform, bool) or not isinstance(transform, Real) or not abs(float(transform)) <= 2
    ):
        raise invalid("transform", f'must be None, "log", "boxcox" or a lambda from -2 to 2, not {transform!r}.')
    return np.full(len(periods), 0.0 if transform == "log" else float(transform))


def box_cox(values: Floats, lambdas: Floats) -> Floats:
    """Transform each value by its own lambda. One that is not positive, whose series has failed, becomes 0."""
    logs = np.log(np.where(values <= 0, 1, values))
    return np.divide(np.expm1(lambdas * logs), lambdas, out=logs, where=lambdas != 0)


@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def inverse_box_cox(values: Floats, lambdas: Floats) -> Floats:
    """Back in the data's units. What lies beyond the transform's range becomes 0 or inf."""
    return np.exp(np.where(lambdas == 0, values, np.log1p(np.maximum(lambdas * values, -1)) / lambdas))


@kernel
def guerrero_lambdas(values: Floats, offsets: Ints, periods: Ints, lambdas: Floats, work: Floats) -> None:
    """Guerrero's (1993) method: of 0, 0.01, ..., 1, the lambda that best evens out the seasons' variances."""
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
