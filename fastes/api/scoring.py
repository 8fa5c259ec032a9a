"""`accuracy`: line forecasts up with what happened, and measure their errors."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.api.backtesting import Backtest
from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints, owners, ranges
from fastes.base.checks import as_numbers
from fastes.base.errors import OptionError, option, verb
from fastes.data.failures import warn
from fastes.data.foreign import as_table
from fastes.data.ids import match_ids
from fastes.data.panel import DataOptions, Panel, borrowed_panel, labelled, names_of
from fastes.data.rows import Names, Rows, as_rows
from fastes.data.times import Times, as_times
from fastes.results.forecast import Forecast
from fastes.results.metrics import Blocks, interval_measures, point_measures, quantile_measures
from fastes.results.readout import SPREAD_COLUMN
from fastes.results.scales import naive_lags, naive_scales

UNDEFINED = {
    "mape": "MPE and MAPE are NaN for {count:,} series with an actual of zero; use MASE, sMAPE or MAE there.",
    "mase": "MASE, RMSSE and MSIS are NaN for {count:,} series whose history never changes; use MAE there.",
}


@dataclass(frozen=True)
class Lineup:
    """Forecast rows in the order of series, cutoff and time."""

    ids: pd.DataFrame | None
    series: Ints
    times: Times
    cutoffs: Times | None
    columns: dict[str, Floats]
    source: Ints  # Where each row stood in the caller's table.


def accuracy(
    forecast: Forecast | Data,
    actual: Data | None = None,
    train: Data | None = None,
    *,
    overall: bool = False,
    period: int | None = None,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """Error measures for each series and method; with `overall=True`, their mean over the series.

    `forecast` is a result, its table, a list of numbers, or a backtest, which has its own actuals and is scored by
    the mean over its windows. `actual` is matched by id and date, or by position if it is a list or an array.
    MASE, RMSSE and MSIS are scaled by the changes over one `period` of `train`. A result or a backtest knows its own.
    """
    history, train_size, seconds = None, 0, getattr(forecast, "attrs", {}).get("seconds")
    if isinstance(forecast, Forecast):
        history, period, forecast = forecast.panel, period or forecast.period, forecast.table
    elif isinstance(forecast, Backtest) and forecast.history:
        history, own_period, train_size = forecast.history
        period = period or own_period
    options = {**(history.options if history else {}), **options}
    names = names_of(options)
    lineup = _line_up(as_table(forecast), names)
    if actual is None and names.target not in lineup.columns:
        raise ValueError("Pass the actual values: accuracy(forecast, actual). Only a backtest has its own.")
    own = lineup.columns.pop(str(names.target), None)
    actuals = own if actual is None else _actuals(lineup, as_table(actual), names, options.get("gaps"))
    if actuals is None:
        raise ValueError("The actuals share no id and date with the forecast. Pass a plain array to match by position.")

    changes = np.diff(lineup.series, prepend=-1) != 0
    if lineup.cutoffs:
        changes[1:] |= np.diff(lineup.cutoffs.utc) != 0
    blocks = Blocks(np.diff(np.flatnonzero(changes), append=len(changes)))
    history = history if train is None else borrowed_panel(train, **options)
    scales = None if history is None else _scales(history, lineup, blocks.firsts, period, train_size)
    table = _measure(lineup, blocks, actuals, scales, overall)
    if overall:
        table = table.groupby("method", sort=False).mean().reset_index()
        return table.assign(seconds=table["method"].map(seconds)) if seconds else table
    table = table.sort_index(kind="stable")
    return labelled(lineup.ids, {name: column.to_numpy() for name, column in table.items()}, table.index.to_numpy())


def method_columns(names: list[Any]) -> list[Any]:
    """Those that are not the bounds or quantiles of another."""
    return [name for name in names if not ((found := SPREAD_COLUMN.fullmatch(str(name))) and found["method"] in names)]


def actuals_for(result: Forecast, actual: Any) -> Floats:
    """What happened, by series and step of a forecast; NaN where `actual` does not tell."""
    panel, found = result.panel, np.full(len(result.table), np.nan)
    lineup = _line_up(result.table, panel.names)
    if (actuals := _actuals(lineup, as_table(actual), panel.names, panel.gaps)) is not None:
        found[lineup.source] = actuals
    return found.reshape(len(panel), -1)


def _measure(lineup: Lineup, blocks: Blocks, actuals: Floats, scales: Floats | None, alike: bool) -> pd.DataFrame:
    """A row for each method and series, indexed by series. `alike` scores only rows that every method forecast."""
    columns, tables = lineup.columns, []
    bounds = [found for name in columns if (found := SPREAD_COLUMN.fullmatch(name))]
    by_series = Blocks(np.bincount(lineup.series[blocks.firsts]))
    methods = method_columns(list(columns))
    for lacking in (np.isnan(columns[method]) for method in methods if alike):
        actuals = actuals if lacking.all() else np.where(lacking, np.nan, actuals)
    for method in methods:
        measures = point_measures(blocks, actuals, columns[method], scales)
        own = [found for found in bounds if found["method"] == method]
        if quantiles := {float(found["percent"]) / 100: columns[found[0]] for found in own if found["side"] == "q"}:
            measures |= quantile_measures(blocks, actuals, quantiles, scales)
        for level in dict.fromkeys(found["percent"] for found in own if found["side"] != "q"):
            low, high = (columns.get(f"{method}-{side}-{level}", actuals * np.nan) for side in ("lo", "hi"))
            measures |= interval_measures(blocks, actuals, low, high, level, scales)
        with np.errstate(invalid="ignore"):
            tables.append(pd.DataFrame({"method": method} | {key: by_series.mean(v) for key, v in measures.items()}))
    table = pd.concat(tables)
    counts = {name: table.index[np.isinf(table[name])].nunique() for name in UNDEFINED if name in table}
    if notes := [UNDEFINED[name].format(count=count) for name, count in counts.items() if count]:
        warn(" ".join(notes))
    return table.replace([np.inf, -np.inf], np.nan)


def _line_up(table: Any, names: Names) -> Lineup:
    if not isinstance(table, pd.DataFrame):
        values = as_numbers("forecast", table)
        table = pd.DataFrame({names.time: getattr(table, "axes", [range(len(values))])[0], "forecast": values})
    keys = [key for key in names.keys if key in table]
    methods = [name for name in table.select_dtypes("number") if name not in (*keys, names.time, "cutoff")]
    methods = [name for name in methods if name != "baseline" or "forecast" not in methods]
    if names.time not in table or not set(methods) - {names.target}:
        raise ValueError(f"The forecast needs the column {names.time!r} and a column of numbers; it has {list(table)}.")
    rows = as_rows(table, names._replace(id=keys or Names().id, target=methods[0]))
    counts = rows.ends - rows.starts
    series, places = owners(counts), ranges(rows.starts, counts)
    cutoffs = as_times(table["cutoff"], "cutoff") if "cutoff" in table else None
    if cutoffs:
        places = places[np.lexsort((cutoffs.utc[rows.source_rows(places)], series))]
    elif rows.repeats.any():
        raise OptionError(
            f"The forecast has a date twice in one series. Name its id column with {option('id_col', ...)}.", "id_col"
        )
    source = rows.source_rows(places)
    columns = {str(name): table[name].to_numpy(float, na_value=np.nan)[source] for name in methods}
    if infinite := [
        name for name, column in columns.items() if np.isinf(column).any() and not SPREAD_COLUMN.fullmatch(name)
    ]:
        raise ValueError(f"The column {infinite[0]!r} holds an infinite value. Replace it with NaN to leave it out.")
    return Lineup(rows.ids, series, rows.times.take(places), cutoffs and cutoffs.take(source), columns, source)


def _partners(ids: pd.DataFrame | None, among: pd.DataFrame | None, what: str) -> Ints:
    if ids is not None and among is not None:
        return match_ids(ids, among)
    if any(each is not None and len(each) > 1 for each in (ids, among)):
        raise ValueError(f"Only one of the forecast and {what} has several series. Give both the same id column.")
    return np.zeros(1, np.int64)


def _actuals(lineup: Lineup, actual: Any, names: Names, gaps: str | None) -> Floats | None:
    """One for each row of the lineup; None if they share none."""
    rows: Rows = as_rows(actual, names)
    rows.failures.add(
        rows.failures.among(rows.repeats), f"has a date twice among the actuals. See {verb('aggregate')}."
    )
    rows.failures.report()
    if not isinstance(actual, pd.Series | pd.DataFrame):
        if len(rows.values) != len(lineup.series):
            raise ValueError(f"There are {len(rows.values):,} actuals for {len(lineup.series):,} forecasts.")
        return rows.values[lineup.source]
    counts, ticks = (rows.ends - rows.starts) * rows.failures.ok, rows.times.as_type(lineup.times.type).utc
    places, partners = ranges(rows.starts, counts), _partners(lineup.ids, rows.ids, "the actuals")[lineup.series]
    known = pd.MultiIndex.from_arrays([owners(counts), ticks[places]])
    found = known.get_indexer(pd.MultiIndex.from_arrays([partners, lineup.times.utc]))
    if (found < 0).all():
        return None
    unsold = (gaps == "zero") & (lineup.times.utc <= ticks.max()) & np.append(rows.failures.ok, True)[partners]
    return np.where(found >= 0, rows.values[places[found]], np.where(unsold, 0, np.nan))


def _scales(history: Panel, lineup: Lineup, firsts: Ints, period: int | None, train_size: int) -> Floats:
    """For each block, the naive forecast's MAE and MSE on the data up to its cutoff. NaN if there is none."""
    partners = _partners(lineup.ids, history.ids, "train")[lineup.series[firsts]]
    ends = history.lengths[partners] * (partners >= 0)
    if lineup.cutoffs:
        steps = history.calendar.steps(partners, lineup.cutoffs.take(firsts).as_type(history.calendar.type))
        ends = np.clip(steps + 1, 0, ends)
    begins = np.maximum(ends - train_size, 0) if train_size else np.zeros_like(ends)
    starts, lags = history.offsets[partners], naive_lags(history.periods(period)[partners], ends - begins)
    return naive_scales(history.values, starts + begins, starts + ends, lags)
