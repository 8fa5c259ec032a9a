"""Units for series so large or so small that the squares of their errors would overflow or vanish."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.data.scale import Scale
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Fitted, Method, Options, Wrapper

EXTREME, LIMIT = 300, 500  # Doublings or halvings from 1: where a series gets a unit, and where squares fail.


def at_any_scale(*sized: str) -> Callable[[Method], Method]:
    """Let a method see each extreme series in a unit of its own. `sized` names its summary's columns that have one."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def fit(panel: Panel, options: Options) -> Fitted:
            if (units := _units(panel)) is None:
                return method(panel, options)
            by_value = units.repeat(panel.lengths)
            return InUnits(method(replace(panel, values=panel.values / by_value), options), units, by_value, sized)

        return fit

    return decorate


def require_squares(panel: Panel, what: str) -> None:
    """For work that takes no units: a series fails if its squares cannot be held."""
    message = f"is too large or too small for {what}, which takes sizes from 1e-150 to 1e150. Change its unit."
    panel.failures.add(panel.failures.among(np.abs(_doublings(panel)) > LIMIT), message)


def _doublings(panel: Panel) -> Ints:
    """From 1 to each series' largest size; negative for halvings."""
    scale = Scale.of(panel.values, panel.offsets)
    return np.frexp(np.maximum(scale.highest, -scale.lowest))[1]


def _units(panel: Panel) -> Floats | None:
    """1, or for an extreme series a power of two near its largest value. None if no series is extreme."""
    doublings = _doublings(panel)
    is_extreme = np.abs(doublings) > EXTREME
    return 2.0 ** np.where(is_extreme, doublings - 1, 0) if is_extreme.any() else None


@dataclass(frozen=True)
class InUnits(Wrapper):
    units: Floats  # By series.
    by_value: Floats  # The same, beside the panel's values.
    sized: tuple[str, ...]

    def predict(self, future: Future) -> Distribution:
        return Scaled(self.inner.predict(future), self.units[:, None])

    def one_step(self, chosen: Mask) -> Floats:
        return self.inner.one_step(chosen) * self.by_value

    def details(self) -> dict[str, Any]:
        columns = self.inner.details()
        return columns | {name: columns[name] * self.units for name in self.sized}


@dataclass(frozen=True)
class Scaled(Mapped):
    units: Floats

    def apply(self, values: Floats) -> Floats:
        return np.multiply(values, self.units, out=values)
