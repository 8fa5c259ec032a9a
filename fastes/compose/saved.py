"""`params=`: forecast with the sets that an earlier search chose, and with another method where there is none."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.checks import as_shares, whole_number
from fastes.data.failures import first_reason
from fastes.data.foreign import as_table
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.results.forecast import Outcome
from fastes.results.method import Method, Request
from fastes.smoothing.initial import as_initial
from fastes.smoothing.model import PARAMETERS, as_convention, as_kinds
from fastes.smoothing.recipes import Recipes, check_runnable
from fastes.smoothing.recursion import ADD, MUL, NONE

COLUMNS = {*PARAMETERS, "trend", "seasonal", "period", "convention", "initial"}
REMARKS = {"rank", "score", "naive_score", "windows", "status", "reason", "Unnamed: 0"}


def as_params(params: Any) -> pd.DataFrame:
    """A table like `search.best`, from itself, from the search, or from the path of a saved one."""
    if isinstance(params, str | os.PathLike):
        from fastes.files.writing import read_saved

        params = read_saved(params)
    table = as_table(getattr(params, "best", params))
    if isinstance(table, dict | pd.Series):
        table = pd.DataFrame([{**table, "initial": str(as_initial(table.get("initial", "heuristic")))}])
    if not isinstance(table, pd.DataFrame) or "alpha" not in table:
        raise ValueError("params must be a table like search.best, with at least an alpha column, or the path of one.")
    check_runnable(table, "params")
    return table[pd.to_numeric(table["rank"]) == 1] if "rank" in table else table


def saved(table: pd.DataFrame, otherwise: Method, panel: Panel, request: Request) -> Outcome:
    rows = _rows_for(panel, table)
    recipes = _recipes(table, rows, panel.periods(request.period))
    given = np.array([rule.given for rule in recipes.rules])[recipes.initials]
    multiplies = (recipes.trends == MUL) | (recipes.seasons == MUL)
    cases = [
        (recipes.trends < 0, "params has no set for it"),
        (multiplies & (panel.first_not_positive() < panel.lengths), "Its saved set needs positive values"),
        ((recipes.seasons > NONE) & ~given & (panel.lengths < 2 * recipes.periods), "Its saved set needs two seasons"),
    ]
    recipes = replace(recipes, trends=np.where(first_reason(*cases) == "", recipes.trends, -1))
    bands = recipes.bands(panel, request.horizon, request.levels)
    lacking = ~np.isfinite(bands).all(axis=(0, 2)) & panel.failures.ok
    rest = panel.only(lacking)
    others = otherwise(replace(rest, failures=panel.failures), request) if lacking.any() else None
    if others:
        bands[:, lacking] = others.bands[:, lacking]

    def details() -> dict[str, Any]:
        why = first_reason(
            *(
                (holds, f"{text}, so the blend is used.")
                for holds, text in [*cases, (lacking, "Its saved set diverges")]
            )
        )
        columns = replace(
            recipes, trends=np.where(lacking, -1, recipes.trends), seasons=recipes.seasons * ~lacking
        ).columns()
        columns["period"] = np.where(lacking, others.details()["period"] if others else 1, columns["period"])
        return {"reason": why, "method": np.where(lacking, "blend", "params").astype(object), **columns}

    def fitted(chosen: Mask) -> Floats:
        predictions = recipes.fitted(panel)
        predictions[np.repeat(lacking, panel.lengths)] = others.fitted(chosen) if others else np.nan
        return predictions

    return Outcome(bands, details, fitted)


def _rows_for(panel: Panel, table: pd.DataFrame) -> Ints:
    """Each series' row, or -1. A single row with no id serves them all. A file keeps no types, so ids match as text."""
    keys = [] if panel.ids is None else list(panel.ids)
    if panel.ids is None or not all(key in table for key in keys):
        labels = [name for name in table if name not in COLUMNS | REMARKS]
        if len(table) == 1 and (not labels or (len(panel) == 1 and table[labels].select_dtypes("float").empty)):
            return np.zeros(len(panel), np.int64)
        raise ValueError(
            f"params has {len(table):,} rows and the id columns {labels}, but the data has {keys}. Give both the same "
            "id columns, or give one set with no id for all series."
        )
    ours, theirs = panel.ids, table[keys]
    if list(ours.dtypes) != list(theirs.dtypes) and not all(map(is_numeric_dtype, [*ours.dtypes, *theirs.dtypes])):
        ours, theirs = ours.astype(str), theirs.astype(str)
    if (twice := theirs.duplicated()).any():
        raise ValueError(
            f"params has several rows for {theirs[twice].iloc[0].tolist()}. Keep one, as search.best does."
        )
    return match_ids(ours, theirs)


def _recipes(table: pd.DataFrame, rows: Ints, periods: Ints) -> Recipes:
    table = table.reset_index(drop=True).reindex(rows, columns=list(COLUMNS))
    parameters = table[list(PARAMETERS)].to_numpy(float, na_value=np.nan, copy=True)
    for name, column in zip(PARAMETERS, parameters.T, strict=True):
        column[~np.isnan(column)] = as_shares(f"params: {name}", np.append(column[~np.isnan(column)], 0))[:-1]
    present, kinds = ~np.isnan(parameters[:, 0]), []
    for name, k in ("trend", 1), ("seasonal", 2):
        codes, texts = _texts(table[name], "")
        found = np.array([as_kinds(f"params: {name}", [text or None], ())[0] if text else -1 for text in texts])[codes]
        kinds.append(np.where(found < 0, ADD * ~np.isnan(parameters[:, k]), found) * present)
        if (np.isnan(parameters[:, k]) & (kinds[-1] > NONE)).any():
            raise ValueError(f"params has a row with a {name} but no {PARAMETERS[k]}. Fill it in.")
    stated = table["period"].to_numpy(float, na_value=np.nan)
    for period in np.unique(stated[~np.isnan(stated)]).tolist():
        whole_number("params: period", period)
    periods = np.where(np.isnan(stated), periods, stated).astype(np.int64)
    if ((kinds[1] > NONE) & (periods < 2)).any():
        raise ValueError("params has a seasonal set with no period. Add a period column, or pass period=.")
    codes, texts = _texts(table["convention"], "statsmodels")
    conventions = np.array([as_convention(text) for text in texts])[codes]
    initials, texts = _texts(table["initial"], "heuristic")
    rules = [as_initial(text) for text in texts]
    for number, rule in enumerate(rules):
        own = present & (initials == number) & rule.given
        for trend, season, period in {*zip(kinds[0][own], kinds[1][own], periods[own], strict=True)}:
            rule.narrow((trend,), (season,))
            rule.period(period if season else None)
    series, trends = np.arange(len(rows)), np.where(present, kinds[0], -1)
    return Recipes(series, trends, kinds[1], periods, parameters, conventions, initials, rules)


def _texts(column: pd.Series, default: str) -> tuple[Ints, list[str]]:
    codes, texts = pd.factorize(column)
    return np.where(codes < 0, len(texts), codes), [*(str(text).strip() or default for text in texts), default]
