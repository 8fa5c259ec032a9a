"""Read a saved parameter table, such as a search's `best`, into a model for each series."""

from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import as_shares, whole_number
from fastes.base.errors import invalid, option, worded
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.smoothing.initial import Initial, as_initial
from fastes.smoothing.model import (
    ABSENT,
    PARAMETERS,
    Models,
    as_convention,
    form,
    has_parameters,
    is_present,
    no_models,
    with_periods,
)
from fastes.smoothing.recursion import ADD, NONE
from fastes.smoothing.tables import kinds_in

COLUMNS = {*PARAMETERS, "trend", "seasonal", "period", "convention", "initial"}
REMARKS = {"rank", "score", "naive_score", "windows", "status", "reason", "Unnamed: 0"}


class SavedSets(NamedTuple):
    models: Models  # By series.
    initials: Ints  # Each one's entry in `rules`.
    rules: list[Initial]


def read_sets(table: pd.DataFrame, panel: Panel, periods: Ints) -> SavedSets:
    """`periods` serve where the table states none."""
    table = table.reset_index(drop=True).reindex(_rows_for(panel, table), columns=list(COLUMNS))
    models = with_periods(_models(table), _periods(table, periods))
    if ((models["season"] > NONE) & (models["period"] < 2)).any():
        raise invalid(
            "params", f"has a seasonal set with no period. Add a period column, or pass {option('period', ...)}."
        )
    initials, texts = _texts(table["initial"], "heuristic")
    rules = [as_initial(text) for text in texts]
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
        stated, has_parameter = kinds_in(table, column, ABSENT, "params: "), ~np.isnan(values[parameter])
        kinds.append(np.where(stated == ABSENT, ADD * has_parameter, stated) * present)
        if (~has_parameter & (kinds[-1] > NONE)).any():
            raise invalid("params", f"has a row with a {column} but no {parameter}. Fill it in.")
    models, (trends, seasons) = no_models(len(table)), kinds
    for trend in np.unique(trends):
        for season in np.unique(seasons):
            models[present & (trends == trend) & (seasons == season)] = form(trend, season, 0)
    values["phi"] = np.nan_to_num(values["phi"], nan=1)
    for name, has in zip(PARAMETERS, has_parameters(models), strict=True):
        models[name][has] = values[name][has]
    codes, texts = _texts(table["convention"], "statsmodels")
    models["convention"] = np.array([as_convention(text) for text in texts])[codes]
    return models


def _shares(table: pd.DataFrame, name: str) -> Floats:
    values = table[name].to_numpy(float, na_value=np.nan, copy=True)
    if (known := ~np.isnan(values)).any():
        values[known] = as_shares(f"params: {name}", values[known])
    return values


def _periods(table: pd.DataFrame, otherwise: Ints) -> Ints:
    stated = table["period"].to_numpy(float, na_value=np.nan)
    for period in np.unique(stated[~np.isnan(stated)]).tolist():
        whole_number("params: period", period)
    return np.where(np.isnan(stated), otherwise, stated).astype(np.int64)


def _rows_for(panel: Panel, table: pd.DataFrame) -> Ints:
    """Each series' row, or -1. A single row with no id serves them all. A file keeps no types, so ids match as text."""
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
    ours, theirs = panel.ids, table[keys]
    if list(ours.dtypes) != list(theirs.dtypes) and not all(map(is_numeric_dtype, [*ours.dtypes, *theirs.dtypes])):
        ours, theirs = ours.astype(str), theirs.astype(str)
    if (twice := theirs.duplicated()).any():
        like = worded(", as search.best does", command="")
        raise invalid("params", f"has several rows for {theirs[twice].iloc[0].tolist()}. Keep one{like}.")
    return match_ids(ours, theirs)


def _texts(column: pd.Series, default: str) -> tuple[Ints, list[str]]:
    codes, texts = pd.factorize(column)
    return np.where(codes < 0, len(texts), codes), [*(str(text).strip() or default for text in texts), default]
