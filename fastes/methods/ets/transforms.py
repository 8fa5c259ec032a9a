"""The Box-Cox transform, with one lambda for each series: (y^lambda - 1) / lambda, or log y at 0."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.errors import invalid
from fastes.data.panel import Panel
from fastes.methods.ets.guerrero import choose_lambdas
from fastes.results.distribution import Mapped
from fastes.smoothing.suitability import or_mark_a_gap

Transform: TypeAlias = Literal["log", "boxcox"] | float | None


def as_lambdas(transform: Transform, panel: Panel, periods: Ints) -> Floats | None:
    if transform is None:
        return None
    if transform in ("boxcox", "box-cox"):
        lambdas, work = np.empty(len(panel)), np.empty(panel.lengths.max() + 2)
        choose_lambdas(panel.values, panel.offsets, periods, lambdas=lambdas, work=work)
        return lambdas
    if transform != "log" and (
        isinstance(transform, bool) or not isinstance(transform, Real) or not abs(float(transform)) <= 2
    ):
        raise invalid("transform", f'must be None, "log", "boxcox" or a lambda from -2 to 2, not {transform!r}.')
    return np.full(len(panel), 0.0 if transform == "log" else float(transform))


def require_transformable(panel: Panel, multiplies: Mask | bool) -> None:
    """Every transform takes 1 to 0, so a multiplicative model on its scale needs values above that."""
    panel.require_positive("a log or Box-Cox transform", f"Leave it out, {or_mark_a_gap()}.")
    panel.require_positive("a multiplicative model of transformed data", "Use an additive one.", multiplies, above=1)


def transformed(panel: Panel, lambdas: Floats | None) -> Panel:
    if lambdas is None:
        return panel
    lambdas, logs = np.repeat(lambdas, panel.lengths), np.log(np.where(panel.values <= 0, 1, panel.values))
    return replace(panel, values=np.divide(np.expm1(lambdas * logs), lambdas, out=logs, where=lambdas != 0))


@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def restored(values: Floats, lambdas: Floats) -> Floats:
    """Back in the data's units. What lies beyond the transform's range becomes 0 or inf."""
    return np.exp(np.where(lambdas == 0, values, np.log1p(np.maximum(lambdas * values, -1)) / lambdas))


@dataclass(frozen=True)
class Restored(Mapped):
    """Its point forecast is a median."""

    lambdas: Floats

    def apply(self, values: Floats) -> Floats:
        return restored(values, self.lambdas)
