"""Rescale series so large or so small that the squares of their errors would overflow or underflow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.data.scale import Scale, units_for
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Fitted, Method, Options, Wrapper

UNSQUARABLE = 500  # A binary exponent, of either sign, beyond which squares fail.


def at_any_scale(*scaled_columns: str) -> Callable[[Callable[..., Fitted]], Method]:
    """Decorate a method to fit each extreme series in a unit of its own.

    `scaled_columns` names the columns of its summary that must be converted back.
    """

    def decorate(method: Callable[..., Fitted]) -> Method:
        @wraps(method)
        def fit(panel: Panel, options: Options, **settings: Any) -> Fitted:
            if (units := units_for(_exponents(panel) - 1)) is None:
                return method(panel, options, **settings)
            by_value = units.repeat(panel.lengths)
            return Rescaled(
                method(replace(panel, values=panel.values / by_value), options, **settings),
                units,
                by_value,
                scaled_columns,
            )

        return fit

    return decorate


def require_squares(panel: Panel, what: str) -> None:
    """For work that does not rescale: fail each series whose squares would overflow or underflow."""
    message = f"is too large or too small for {what}, which takes sizes from 1e-150 to 1e150. Change its unit."
    panel.failures.add(panel.failures.among(np.abs(_exponents(panel)) > UNSQUARABLE), message)


def _exponents(panel: Panel) -> Ints:
    """The binary exponent of each series' largest absolute value."""
    scale = Scale.of(panel.values, panel.offsets)
    return np.frexp(np.maximum(scale.highest, -scale.lowest))[1]


@dataclass(frozen=True)
class Rescaled(Wrapper):
    """A method that was fitted to rescaled series, with its results back in the data's units."""

    units: Floats  # By series.
    by_value: Floats  # The same, repeated for each value of the panel.
    scaled_columns: tuple[str, ...]

    def predict(self, future: Future) -> Distribution:
        return Scaled(self.inner.predict(future), self.units[:, None])

    def one_step(self, chosen: Mask) -> Floats:
        return self.inner.one_step(chosen) * self.by_value

    def season(self, future: Future) -> Floats:
        return self.inner.season(future) * self.units[:, None]

    def details(self) -> dict[str, Any]:
        columns = self.inner.details()
        return columns | {name: columns[name] * self.units for name in self.scaled_columns}


@dataclass(frozen=True)
class Scaled(Mapped):
    units: Floats

    def apply(self, values: Floats) -> Floats:
        return np.multiply(values, self.units, out=values)
