"""Recipes: all that is needed to run a chosen parameter set again, one per row, as in a search's `best` table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.arrays import Floats, Ints, ranges
from fastes.data.panel import Panel
from fastes.kernels.paths import OBSERVED, SCALED_SQUARES
from fastes.kernels.recursion import MUL, NONE
from fastes.models.forms import CONVENTIONS, form_columns
from fastes.models.initial import Initial, state_places
from fastes.models.smoothers import Smoothers, as_forms, as_rates
from fastes.results import blank_bands


@dataclass(frozen=True)
class Recipes:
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

    def bands(self, panel: Panel, horizon: int, levels: list[float]) -> Floats:
        """Each series' forecast by its own recipe; NaN without one. Intervals come from its one-step errors."""
        rows, final, sums = self._run(panel)
        bands = blank_bands(len(panel), horizon, levels)
        bands[:, rows] = final.bands(horizon, levels, sums[:, SCALED_SQUARES] / sums[:, OBSERVED])
        return bands

    def fitted(self, panel: Panel) -> Floats:
        trace = np.full((4, len(panel.values)), np.nan)
        self._run(panel, trace)
        return trace[0]

    def _run(self, panel: Panel, trace: Floats | None = None) -> tuple[Ints, Smoothers, Floats]:
        rows = panel.failures.among(self.trends >= NONE)
        trends, seasons, conventions = self.trends[rows], self.seasons[rows], self.conventions[rows]
        forms = as_forms(trends, seasons, self.periods[rows], (trends == MUL) | (seasons == MUL), conventions)
        begins, ends = panel.offsets[rows], panel.offsets[rows + 1]
        places = state_places(forms[:, 2])
        states = np.empty(places[-1])
        for number, rule in enumerate(self.rules):
            own = np.flatnonzero(self.initials[rows] == number)
            states[ranges(places[own], np.diff(places)[own])] = rule.states(
                panel.values, begins[own], ends[own], forms[own]
            )
        smoothers = Smoothers(forms, as_rates(self.parameters[rows], seasons, conventions), states)
        return rows, *smoothers.run(panel.values, begins, ends, trace)
