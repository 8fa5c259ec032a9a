"""What to read from a distribution into a table: the forecast, the bounds of intervals, and quantiles."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arguments import Numbers
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import as_numbers, check_size
from fastes.base.errors import invalid, literal
from fastes.data.failures import Failures
from fastes.data.panel import Panel, joined
from fastes.results.distribution import Distribution

SPREAD_COLUMN = re.compile(r"(?P<method>.+)-(?P<side>lo|hi|q)-(?P<percent>[\d.]+(?:e-\d+)?)")


@dataclass(frozen=True)
class Readout:
    levels: list[float]  # In per cent.
    quantiles: list[float]

    @classmethod
    def of(cls, level: Numbers | None, quantiles: Numbers | None) -> "Readout":
        levels, probabilities = _distinct("level", level), _distinct("quantiles", quantiles)
        if not all(1 <= each < 100 for each in levels):
            raise invalid("level", f"is in per cent, from 1 to under 100, such as {literal((80, 95))}; got {level!r}.")
        if not all(0 < each < 1 for each in probabilities):
            raise invalid(
                "quantiles", f"must lie between 0 and 1, such as {literal([0.1, 0.5, 0.9])}, not {quantiles!r}."
            )
        return cls(levels, probabilities)

    def __len__(self) -> int:
        return 1 + 2 * len(self.levels) + len(self.quantiles)

    @property
    def probabilities(self) -> list[float]:
        return [0.5 + side * level / 200 for level in self.levels for side in (-1, 1)] + self.quantiles

    def names(self, name: str) -> list[str]:
        bounds = [f"{name}-{side}-{level:.10g}" for level in self.levels for side in ("lo", "hi")]
        return [name, *bounds, *(f"{name}-q-{100 * each:.12g}" for each in self.quantiles)]

    def check_size(self, series: int, horizon: int) -> None:
        check_size("The forecast", series * horizon * (2 + len(self)), "Forecast fewer series or steps at a time.")

    def read(self, distribution: Distribution, failures: Failures) -> list[Floats]:
        """An array of series by step for each name. A forecast that overflows fails, and a failed series has NaN."""
        mean, quantiles = distribution.mean.copy(), distribution.quantiles(self.probabilities)
        overflowed = failures.among(~np.isfinite(mean).all(axis=1))
        failures.add(overflowed, "has a forecast that is not finite. Use a damped or an additive model.")
        if not failures.ok.all():
            mean[~failures.ok] = quantiles[:, ~failures.ok] = np.nan
        return [mean, *quantiles]


INTERVAL_95 = Readout([95], []).probabilities


def paths_table(panel: Panel, series: Ints, futures: Floats) -> pd.DataFrame:
    """A row for each of these series, each path and each step, which are the axes of `futures`."""
    _, paths, horizon = futures.shape
    each = series.repeat(paths)
    dates = panel.calendar[each].dates(panel.lengths[each], np.full(len(each), horizon))
    columns = joined({panel.names.time: dates}, {"path": np.tile(np.arange(paths).repeat(horizon), len(series))})
    return panel.labelled(joined(columns, {panel.names.target: futures.ravel()}), each.repeat(horizon))


def _distinct(name: str, numbers: Numbers | None) -> list[float]:
    return [] if numbers is None else list(dict.fromkeys(as_numbers(name, numbers).tolist()))
