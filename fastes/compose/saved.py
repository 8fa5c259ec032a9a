"""`params=`: forecast with the sets that an earlier search chose, and with another method where there is none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Mask, ranges
from fastes.base.errors import option
from fastes.compose.saved_table import SavedSets, read_sets
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.results.averaging import Average
from fastes.results.method import Fitted, Method, Options, Places
from fastes.results.smoothed import Smoothed, model_columns
from fastes.results.units import require_squares
from fastes.smoothing.model import CONVENTIONS, is_present, multiplies, no_models
from fastes.smoothing.recursion import NONE
from fastes.smoothing.seasons import holds_season
from fastes.smoothing.smoothers import Smoothers, state_offsets


def saved(table: pd.DataFrame, otherwise: Method, panel: Panel, options: Options) -> Fitted:
    if options.of_sums:  # The table has sets for the series alone.
        return otherwise(panel, options)
    require_squares(panel, option("params"))
    sets = read_sets(table, panel, panel.periods(options.period))
    models, given = sets.models, np.array([rule.given for rule in sets.rules])[sets.initials]
    too_short = (models["season"] > NONE) & ~given & ~holds_season(panel.lengths, models["period"])
    cases = [
        (~is_present(models), f"{option('params')} has no set for it"),
        (multiplies(models) & ~panel.positive(), "Its saved set needs positive values"),
        (too_short, "Its saved set needs two seasons"),
    ]
    smoothed = _run(sets, panel, panel.failures.ok & (first_reason(*cases) == ""))
    lacking = panel.failures.ok.copy()
    lacking[smoothed.series] = ~np.isfinite(smoothed.final.project(options.horizon, smoothed.sigma2)).all(axis=(0, 2))
    cases.append((lacking, "Its saved set diverges"))
    reasons = first_reason(*((holds, f"{text}, so the blend is used.") for holds, text in cases))
    others = otherwise(replace(panel.only(lacking), failures=panel.failures), options) if lacking.any() else None
    return Saved(panel.lengths, sets, smoothed, others, lacking, reasons)


def _run(sets: SavedSets, panel: Panel, chosen: Mask) -> Smoothed:
    series = np.flatnonzero(chosen)
    models, begins, ends = sets.models[series], panel.offsets[series], panel.offsets[series + 1]
    offsets = state_offsets(models["period"])
    states = np.empty(offsets[-1])
    for number, rule in enumerate(sets.rules):
        own = np.flatnonzero(sets.initials[series] == number)
        found = rule.smoothers(models[own], panel.values, begins[own], ends[own])
        states[ranges(offsets[own], np.diff(found.offsets))] = found.states
    return Smoothed(panel, series, Smoothers(models, states))


@dataclass(frozen=True)
class Saved(Average):
    """Each series has all its weight on its set, or on the other method."""

    sets: SavedSets
    smoothed: Smoothed
    others: Fitted | None
    lacking: Mask
    reasons: np.ndarray

    @property
    def parts(self) -> Sequence[Fitted]:
        return [self.smoothed] if self.others is None else [self.smoothed, self.others]

    @property
    def weights(self) -> Floats:
        return np.array([~self.lacking, self.lacking], float)[: len(self.parts)]

    def one_step(self, chosen: Mask) -> Floats:
        predictions = self.smoothed.one_step(chosen)
        if self.others:  # Its panel has only the series that lack a set.
            predictions[self.lacking.repeat(self.lengths)] = self.others.one_step(chosen)
        return predictions

    def outliers(self) -> Places:
        return (self.others or self.smoothed).outliers()

    def details(self) -> dict[str, Any]:
        columns = model_columns(np.where(self.lacking, no_models(1), self.smoothed.models))
        if self.others:
            columns["period"] = np.where(self.lacking, self.others.details()["period"], columns["period"])
        columns["convention"] = np.array(CONVENTIONS, object)[self.sets.models["convention"]]
        columns["initial"] = np.array([str(rule) for rule in self.sets.rules], object)[self.sets.initials]
        return {"reason": self.reasons, "method": np.where(self.lacking, "blend", "params").astype(object), **columns}
