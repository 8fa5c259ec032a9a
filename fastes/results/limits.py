"""The values that a forecast may take: between `lower` and `upper`, and whole numbers for counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from fastes.base.arrays import Floats, Mask
from fastes.base.errors import invalid, option
from fastes.data.panel import Panel
from fastes.results.distribution import Clipped, Distribution


@dataclass(frozen=True)
class Limits:
    lower: float | None = None  # None is zero for the series that have a floor there, and no limit for the others.
    upper: float | None = None

    @classmethod
    def of(cls, lower: float | None, upper: float | None) -> "Limits":
        for name, value, impossible in ("lower", lower, np.inf), ("upper", upper, -np.inf):
            is_number = isinstance(value, Real) and not isinstance(value, bool) and not np.isnan(float(value))
            if value is not None and (not is_number or value == impossible):
                raise invalid(name, f"must be a number, not {value!r}.")
        if lower is not None and upper is not None and lower > upper:
            raise invalid("lower", f"must not be above {option('upper')}, but {lower} is above {upper}.")
        return cls(None if lower is None else float(lower), None if upper is None else float(upper))

    def on(self, distribution: Distribution, panel: Panel) -> "Limited":
        """The last step of a forecast, after any effects."""
        ceiling = np.inf if self.upper is None else self.upper
        if self.lower is None:
            lower = np.where(panel.floors_at_zero() & (ceiling >= 0), 0, -np.inf)
        else:
            lower = np.full(len(panel), self.lower)
        whole = distribution.suits_counts & (lower >= 0) & (np.ceil(lower) <= ceiling)
        if whole.any():
            whole &= panel.whole_numbers()
        upper = None if self.upper is None else np.full((len(panel), 1), self.upper)
        return Limited(distribution, lower[:, None], upper, whole=whole)


@dataclass(frozen=True, kw_only=True)
class Limited(Clipped):
    whole: Mask  # The series whose quantiles and paths, but not their mean, are whole numbers.

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return rounded(super().quantiles(probabilities), self.whole[:, None], self.lower, self.upper)

    def paths(self, shocks: Floats) -> Floats:
        return rounded(super().paths(shocks), self.whole[:, None], self.lower, self.upper)


def rounded(values: Floats, whole: Mask, lower: Floats, upper: Floats | None) -> Floats:
    """In place: where `whole`, the nearest whole number within the limits."""
    if not whole.any():
        return values
    np.rint(values, out=values, where=True if whole.all() else whole)
    if upper is None and (np.ceil(lower) == lower).all():
        return values
    return np.clip(values, np.ceil(lower), None if upper is None else np.floor(upper), out=values, where=whole)
