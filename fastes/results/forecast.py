"""`Forecast`: what every way of forecasting returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Mask
from fastes.base.checks import LONGEST_HORIZON, as_levels, check_size, whole_number
from fastes.base.display import Printable, counted
from fastes.data.failures import first_reason
from fastes.data.panel import Panel, joined
from fastes.data.scale import Scale
from fastes.report import plots

GIVES_NAN = "Its model gives NaN. Use an additive one."
TOO_FEW = "It has too few values to tell how wide an interval should be."
RUNS_AWAY = "Its forecast or a bound leaves the scale of its history. Use a damped or an additive model, or the blend."


def check_request(series: int, horizon: Any, level: Any) -> tuple[int, list[float]]:
    """The horizon and the levels, if a forecast of that size can be held."""
    horizon, levels = whole_number("horizon", horizon, most=LONGEST_HORIZON), as_levels(level)
    check_size("The forecast", series * horizon * (3 + 2 * len(levels)), "Forecast fewer series or steps at a time.")
    return horizon, levels


def band_names(name: str, levels: list[float]) -> list[str]:
    return [name, *(f"{name}-{side}-{level:.10g}" for level in levels for side in ("lo", "hi"))]


def blank_bands(count: int, horizon: int, levels: list[float]) -> Floats:
    return np.full((1 + 2 * len(levels), count, horizon), np.nan)


def floor_at_zero(panel: Panel, bands: Floats) -> Floats:
    """In place: a series that has never been negative gets no negative forecast or bound."""
    floors = np.where(panel.first_negative() < panel.lengths, -np.inf, 0)
    return np.maximum(bands, floors[:, None], out=bands)


def settled(panel: Panel, bands: Floats) -> Floats:
    """In place: a forecast that overflowed fails its series, and every failed series has NaN."""
    overflowed = panel.failures.among(~np.isfinite(bands[0]).all(axis=1))
    panel.failures.add(overflowed, "has a forecast that is not finite. Use a damped or an additive model.")
    bands[:, ~panel.failures.ok] = np.nan
    return bands


def doubts_about(panel: Panel, bands: Floats) -> np.ndarray:
    """For each series, why its forecast should not be used as it stands; else ""."""
    is_narrow = np.isclose(bands[1::2], bands[2::2], rtol=1e-9, atol=0).any(axis=(0, 2))
    return first_reason(
        (np.isnan(bands).any(axis=(0, 2)), GIVES_NAN),
        (Scale.of(panel.values, panel.offsets).is_left_by(bands), RUNS_AWAY),
        (is_narrow & (panel.counts() <= 2), TOO_FEW),
    )


@dataclass(frozen=True)
class Outcome:
    """A method's answer for a panel. What is seldom read is computed on demand."""

    bands: Floats  # By band, series and step: the forecast, then the lower and upper bound of each level.
    details: Callable[[], Mapping[str, Any]]  # Columns of the summary. A "reason" among them marks a fallback.
    fitted: Callable[[Mask], Floats]  # One-step predictions beside the panel's values, for at least these series.
    has_bounds: bool = True  # If not, they are NaN.


class Forecast(Printable):
    """Forecasts with their intervals in `table`, and in `summary` what was done for each series, and why."""

    def __init__(self, panel: Panel, levels: list[float], outcome: Outcome, period: int | None) -> None:
        bands = settled(panel, outcome.bands)
        panel.failures.report()
        self.panel, self.levels, self.horizon = panel, levels, bands.shape[2]
        self.period = period  # The one given, if any.
        self._details, self._fitted = outcome.details, outcome.fitted
        self._bands = bands if outcome.has_bounds else bands[:1]
        columns = dict(zip(band_names("forecast", levels), bands.reshape(len(bands), -1), strict=True))
        self.table: pd.DataFrame = panel.dated(columns, panel.lengths, np.full(len(panel), self.horizon))

    @cached_property
    def summary(self) -> pd.DataFrame:
        details = dict(self._details())
        verdict = self.panel.failures.verdict(details.pop("reason", ""), doubts_about(self.panel, self._bands))
        return self.panel.labelled({**verdict, **details, "absent": self.panel.absent})

    @cached_property
    def fitted(self) -> pd.DataFrame:
        """The history beside its one-step predictions, and their errors."""
        return self.fitted_of(np.arange(len(self.panel)))

    def fitted_of(self, numbers: Any) -> pd.DataFrame:
        """`fitted`, for just the series in these rows of the summary."""
        panel, chosen = self.panel, np.isin(np.arange(len(self.panel)), numbers)
        rows = np.repeat(chosen, panel.lengths)
        values, fitted = panel.values[rows], self._fitted(chosen)[rows]
        columns = joined({panel.names.target: values}, {"fitted": fitted, "residual": values - fitted})
        return panel.dated(columns, counts=panel.lengths * chosen)

    def plot(self, actual: Any = None, **options: Any) -> Any:
        """The history, fitted values, forecast and bands, and `actual` if given. See `fastes.plots.plot_forecast`."""
        return plots.plot_forecast(self, actual, **options)

    def __getstate__(self) -> dict[str, Any]:
        """The parts computed on demand are closures, which plain pickle cannot hold."""
        from joblib import wrap_non_picklable_objects as wrap

        return vars(self) | {name: wrap(vars(self)[name], keep_wrapper=False) for name in ("_details", "_fitted")}

    def _sections(self) -> list[str | pd.DataFrame]:
        heading = f"Forecast of {counted(len(self.panel), 'series')}, {counted(self.horizon, 'step')} ahead"
        statuses = self.summary["status"].value_counts().drop("ok", errors="ignore")
        notes = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        return [heading + f" ({notes}: see .summary)" * bool(notes), self.table]
