"""Recipes: all that is needed to run a chosen parameter set again, one per row, as in a search's `best` table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.data.panel import Panel
from fastes.results.forecast import blank_bands
from fastes.smoothing.initial import Initial, state_places
from fastes.smoothing.model import CONVENTIONS, form_columns, kernel_terms
from fastes.smoothing.paths import OBSERVED, SCALED_SQUARES
from fastes.smoothing.recursion import MUL, NONE, WINTERS
from fastes.smoothing.smoothers import Smoothers, as_forms, as_rates
from fastes.smoothing.stability import is_stable


def are_stable(parameters: Floats, seasons: Ints, conventions: Ints | int, periods: Ints | int) -> Mask:
    """Whether each set's recursion is stable. See `kernels.stability`."""
    alpha, beta, gamma, phi = as_rates(parameters, seasons, conventions).T
    gamma = np.where(kernel_terms(conventions, seasons)[0] == WINTERS, gamma * (1 - alpha), gamma)
    with np.errstate(over="ignore"):
        return is_stable(alpha, beta, gamma * (seasons > NONE), phi, periods)


@dataclass(frozen=True)
class Recipes:
    series: Ints
    trends: Ints  # -1 where there is no recipe.
    seasons: Ints
    periods: Ints
    parameters: Floats
    conventions: Ints
    initials: Ints  # Each row's entry in `rules`.
    rules: list[Initial]

    def columns(self) -> dict[str, Any]:
        columns = form_columns(self.trends, self.seasons, self.parameters)
        return {
            "trend": columns.pop("trend"),
            "seasonal": columns.pop("seasonal"),
            "period": np.where(self.seasons > NONE, self.periods, 1),
            **columns,
            "convention": np.array(CONVENTIONS, object)[self.conventions],
            "initial": np.array([str(rule) for rule in self.rules], object)[self.initials],
        }

    def stable(self) -> Mask:
        return are_stable(self.parameters, self.seasons, self.conventions, self.periods) | (self.trends == NONE)

    def bands(self, panel: Panel, horizon: int, levels: list[float]) -> Floats:
        """The forecast of each row; NaN where there is no recipe."""
        rows, final, sigma2 = self._run(panel)
        bands = blank_bands(len(self.series), horizon, levels)
        bands[:, rows] = final.bands(horizon, levels, sigma2)
        return bands

    def project(self, panel: Panel, horizon: int) -> tuple[Floats, Floats]:
        """The point forecasts and variances of the rows that have a recipe."""
        _, final, sigma2 = self._run(panel)
        return final.project(horizon, sigma2)

    def fitted(self, panel: Panel) -> Floats:
        """One-step predictions beside the panel's values. No two rows may share a series."""
        trace = np.full((4, len(panel.values)), np.nan)
        self._run(panel, trace)
        return trace[0]

    def _run(self, panel: Panel, trace: Floats | None = None) -> tuple[Ints, Smoothers, Floats]:
        """The rows that can run, their smoothers after the whole series, and the variance of their one-step errors."""
        rows = np.flatnonzero((self.trends >= NONE) & panel.failures.ok[self.series])
        trends, seasons, conventions = self.trends[rows], self.seasons[rows], self.conventions[rows]
        forms = as_forms(trends, seasons, self.periods[rows], (trends == MUL) | (seasons == MUL), conventions)
        begins, ends = panel.offsets[self.series[rows]], panel.offsets[self.series[rows] + 1]
        places = state_places(forms[:, 2])
        states = np.empty(places[-1])
        for number, rule in enumerate(self.rules):
            own = np.flatnonzero(self.initials[rows] == number)
            states[ranges(places[own], np.diff(places)[own])] = rule.states(
                panel.values, begins[own], ends[own], forms[own]
            )
        smoothers = Smoothers(forms, as_rates(self.parameters[rows], seasons, conventions), states)
        final, sums = smoothers.run(panel.values, begins, ends, trace)
        return rows, final, sums[:, SCALED_SQUARES] / sums[:, OBSERVED]


def check_runnable(table: pd.DataFrame, option: str) -> None:
    """Refuse a summary whose parameters, run as a recipe, would be another model than the one that it describes."""
    if "model" in table and table["model"].astype(str).str.match(r"ETS\(").any():
        raise ValueError(
            f"{option} is the summary of fitted models, which lacks their start states, so it would run other models. "
            "Forecast with the fit itself, after fit.update(new_rows) if there is later data, or fit again."
        )
    if "trend_weight" in table or ("sets" in table and pd.to_numeric(table["sets"], errors="coerce").gt(1).any()):
        raise ValueError(
            f"{option} is the summary of a mean of many smoothers, which one set cannot repeat. Pass a table like "
            "search.best."
        )
