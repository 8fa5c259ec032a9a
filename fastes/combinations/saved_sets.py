"""`params=`: forecast with the sets that an earlier search chose, and with another method where there is none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.base.checks import as_fractions, whole_number
from fastes.base.errors import choose_wording, invalid, option
from fastes.data.failures import first_reason
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.results.anomalies import Anomalies
from fastes.results.averaging import Average
from fastes.results.method import Fitted, Method, Options
from fastes.results.smoothed import Smoothed, model_columns
from fastes.results.units import require_squares
from fastes.smoothing.decomposition import has_two_seasons
from fastes.smoothing.initial_states import Initialisation, as_initialisation
from fastes.smoothing.model import (
    ABSENT,
    CONVENTIONS,
    PARAMETERS,
    Models,
    absent_models,
    as_convention,
    has_parameters,
    is_multiplicative,
    is_present,
    make_form,
    with_periods,
)
from fastes.smoothing.model_checks import parse_kind_column
from fastes.smoothing.recursion import ADD, NONE
from fastes.smoothing.smoothers import Smoothers, state_offsets

COLUMNS = {*PARAMETERS, "trend", "seasonal", "period", "convention", "initial"}
REMARKS = {"rank", "score", "naive_score", "windows", "status", "reason", "Unnamed: 0"}


class SavedSets(NamedTuple):
    models: Models  # By series.
    initials: Ints  # Each one's entry in `rules`.
    rules: list[Initialisation]


def fit_saved_sets(table: pd.DataFrame, otherwise: Method, panel: Panel, options: Options) -> Fitted:
    require_squares(panel, option("params"))
    sets = read_sets(table, panel, panel.periods(options.period))
    models, given = sets.models, np.array([rule.given for rule in sets.rules])[sets.initials]
    too_short = (models["season"] > NONE) & ~given & ~has_two_seasons(panel.lengths, models["period"])
    cases = [
        (~is_present(models), f"{option('params')} has no set for it"),
        (is_multiplicative(models) & ~panel.positive(), "Its saved set needs positive values"),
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

    def anomalies(self) -> Anomalies:
        return (self.others or self.smoothed).anomalies()

    def details(self) -> dict[str, Any]:
        columns = model_columns(np.where(self.lacking, absent_models(1), self.smoothed.models))
        if self.others:
            columns["period"] = np.where(self.lacking, self.others.details()["period"], columns["period"])
        columns["convention"] = np.array(CONVENTIONS, object)[self.sets.models["convention"]]
        columns["initial"] = np.array([str(rule) for rule in self.sets.rules], object)[self.sets.initials]
        return {"reason": self.reasons, "method": np.where(self.lacking, "blend", "params").astype(object), **columns}


def read_sets(table: pd.DataFrame, panel: Panel, periods: Ints) -> SavedSets:
    """`periods` serve where the table states none."""
    table = table.reset_index(drop=True).reindex(_rows_for(panel, table), columns=list(COLUMNS))
    models = with_periods(_models(table), _periods(table, periods))
    if ((models["season"] > NONE) & (models["period"] < 2)).any():
        raise invalid(
            "params", f"has a seasonal set with no period. Add a period column, or pass {option('period', ...)}."
        )
    initials, texts = _texts(table["initial"], "heuristic")
    rules = [as_initialisation(text) for text in texts]
    for number, rule in enumerate(rules):
        own = models[is_present(models) & (initials == number) & rule.given]
        for trend, season, period in set(own[["trend", "season", "period"]].tolist()):
            rule.narrow((trend,), (season,))
            rule.period(period if season else None)
    return SavedSets(models, initials, rules)


def _models(table: pd.DataFrame) -> Models:
    """A kind that is not stated is additive if the row has its parameter."""
    values = {name: _shares(table, name) for name in PARAMETERS}
    present, kinds = ~np.isnan(values["alpha"]), []
    for column, parameter in ("trend", "beta"), ("seasonal", "gamma"):
        stated, has_parameter = parse_kind_column(table, column, ABSENT, "params: "), ~np.isnan(values[parameter])
        kinds.append(np.where(stated == ABSENT, ADD * has_parameter, stated) * present)
        if (~has_parameter & (kinds[-1] > NONE)).any():
            raise invalid("params", f"has a row with a {column} but no {parameter}. Fill it in.")
    models, (trends, seasons) = absent_models(len(table)), kinds
    for trend in np.unique(trends):
        for season in np.unique(seasons):
            models[present & (trends == trend) & (seasons == season)] = make_form(trend, season, 0)
    values["phi"] = np.nan_to_num(values["phi"], nan=1)
    for name, has in zip(PARAMETERS, has_parameters(models), strict=True):
        models[name][has] = values[name][has]
    codes, texts = _texts(table["convention"], "statsmodels")
    models["convention"] = np.array([as_convention(text) for text in texts])[codes]
    return models


def _shares(table: pd.DataFrame, name: str) -> Floats:
    values = table[name].to_numpy(float, na_value=np.nan, copy=True)
    if (known := ~np.isnan(values)).any():
        values[known] = as_fractions(f"params: {name}", values[known])
    return values


def _periods(table: pd.DataFrame, otherwise: Ints) -> Ints:
    stated = table["period"].to_numpy(float, na_value=np.nan)
    for period in np.unique(stated[~np.isnan(stated)]).tolist():
        whole_number("params: period", period)
    return np.where(np.isnan(stated), otherwise, stated).astype(np.int64)


def _rows_for(panel: Panel, table: pd.DataFrame) -> Ints:
    """Each series' row, or -1. A single row with no id serves them all."""
    keys = [] if panel.ids is None else list(panel.ids)
    for name in table.columns.difference([*COLUMNS, *REMARKS, *keys], sort=False):
        if meant := get_close_matches(str(name).lower(), COLUMNS.difference(table.columns), 1, 0.8):
            raise invalid(
                "params", f"has the column {name!r}, which it would ignore. Name it {meant[0]!r}, or drop it."
            )
    if panel.ids is None or not all(key in table for key in keys):
        labels = [name for name in table if name not in COLUMNS | REMARKS]
        if len(table) == 1 and (not labels or (len(panel) == 1 and table[labels].select_dtypes("float").empty)):
            return np.zeros(len(panel), np.int64)
        raise invalid(
            "params",
            f"has {len(table):,} rows and the id columns {labels}, but the data has {keys}. Give both the same "
            "id columns, or give one set with no id for all series.",
        )
    theirs = table[keys]
    if (twice := theirs.duplicated()).any():
        like = choose_wording(", as search.best does", command="")
        raise invalid("params", f"has several rows for {theirs[twice].iloc[0].tolist()}. Keep one{like}.")
    return match_ids(panel.ids, theirs)


def _texts(column: pd.Series, default: str) -> tuple[Ints, list[str]]:
    codes, texts = pd.factorize(column)
    return np.where(codes < 0, len(texts), codes), [*(str(text).strip() or default for text in texts), default]
