"""`forecast`: a table and a horizon in, forecasts with intervals out."""

import warnings
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from fastes.api.calls import run_job, takes_options
from fastes.api.forecast_result import Forecast
from fastes.api.specification import Specification, unpack_method
from fastes.base.arguments import Data, Table
from fastes.base.checks import as_horizon
from fastes.base.display import pluralise
from fastes.base.errors import option
from fastes.base.parts import Parts
from fastes.data.calendars.table_facts import TableFacts
from fastes.data.dataframes import long_table
from fastes.data.failures import Failures, warn
from fastes.data.ids import match_ids
from fastes.data.jobs import Job, Outcome
from fastes.data.lifecycles import Donors
from fastes.data.panel import Panel
from fastes.effects.effects import find_pool_facts
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts


@takes_options(Specification)
def forecast(data: Data, horizon: int, **options: Any) -> Forecast:
    """Forecast every series of a table, with intervals.

    Parameters
    ----------
    data : table, Series or list
        A long table has ids, times and values, in any order of rows. A wide one has a column for each series, and a
        date index or one date column. Tables may be pandas, Polars or Arrow, or Dask as in `lazily`. A Series is timed
        by its index, or by the last level of it, and a list by 0, 1, ... Times are dates, Periods, ISO 8601 text or
        whole numbers, of which those such as 202412 stand for dates. Each series has its own regular calendar, which
        may be one of working days, opening hours or 4-4-5 weeks. NaN is an unknown value.
    horizon : int
        The steps to forecast past each series' last row, up to 100,000.

    Other Parameters
    ----------------
    method : str, function, model or list, default "blend"
        A list is averaged, with its bounds and quantiles.

        - `"blend"`: a mean of many smoothers, weighted by a small learned model.
        - `"ets"`, `"ses"`, `"holt"`, `"holt_winters"`: the functions of those names, with their defaults.
        - `"naive"`, `"seasonal_naive"`, `"mean"`, `"drift"`, `"moving_average"`, `"theta"`: the usual benchmarks.
        - `"croston"`, `"sba"`, `"tsb"`: for intermittent demand, with smoothing parameters of 0.1.
        - `"statsmodels"`: its `ETSModel`, with a damped additive trend and an additive season.
        - A function `(y, horizon) -> forecasts`, which gets each series as an array. Its intervals are NaN.
        - A `Fit`, or `partial(fastes.holt, damped=True)` and its like: that model, fitted afresh.
        - A `Specification`, or anything that `params` takes.
    params : Search, table or path, optional
        A search's winners, in place of `method`: the search, its `best` table, or the path of a saved one. A single
        row with no id serves every series. A series that has no set, or that its set no longer suits, gets the blend.
    level : float or list, default (80, 95)
        The coverage of each interval, in per cent. None gives no intervals.
    quantiles : float or list, optional
        Probabilities. `[0.1, 0.5]` adds the columns `forecast-q-10` and `forecast-q-50`. Quantiles and intervals come
        from one distribution, so they never cross.
    period : int or list, optional
        The season's length. The blend takes up to three, such as `[24, 168]`. By default the dates tell: 4, 12, 52 or
        7 for quarters, months, weeks or days, and one day for finer steps.
    calendar : bool, default True
        False leaves out the year and the days of the month, which the blend and any pool learn from the dates.
    hierarchy : list, optional
        Up to 30 levels of id or group columns, such as `[["state"], ["state", "region"], ["purpose"]]`. Their sums and
        the grand total are forecast too, and the series are reconciled with them by MinT. All series are then forecast
        from the table's end, and those that have ended get zeros. `Forecast.total` gives the sums.
    lower : float, optional
        A floor for the forecast, its quantiles and its paths. Without it, a series that was never negative, or only
        by a few returns, has a floor at zero. `lower=-np.inf` lifts that.
    upper : float, optional
        A ceiling for the same.
    window : int, optional
        The points in a `"moving_average"`. By default one season, or 3 if there is none.
    weights : list or dict, optional
        In place of `window`: a list with the oldest first, or `{lag: weight}`.
    ar : int, default 0
        Correct the forecast by an AR model of this order, fitted to its one-step errors. Intervals keep their width.
    censored : column, optional
        Marks the rows that sold out, in which demand was at least the value. Their demand is estimated first.
    lifecycle : table, optional
        A row for each item that is launched or delisted, with its ids and any of these columns:

        - `start`, `end`: the first and the last date of sale. The forecast is zero in the steps outside them.
        - `like`: the id of an item whose history comes before this one's, which then needs no rows in the data.
          With several id columns it is a tuple, or a value for the last of them.
        - `scale`: what that history is multiplied by. The item's own first sales soon correct it.
    regressors : column or list, optional
        Up to 50 columns whose coming values are known. A flag is a multiplier, and so is each value of a text or a
        category. A positive number such as a price has an elasticity, and any other number a multiplier for each unit.
        A flag's value, or a 0, under which nothing ever sold means closed. In a series around zero, effects are added.
    future : table, optional
        The ids, dates and coming values of the regressors. By default, each series' last rows that have no value.
        A series fails if it lacks one of its dates.
    holidays : str, optional
        A code of the `holidays` package, such as `"US"` or `"DE-BY"`, or a column with each series' code. A weekly row
        covers the seven days from its date on, so for holidays and events, date weeks by their first day.
    events : table, optional
        Past and coming dates, with their names in a column `event`. Rows with one name share one effect. Id or group
        columns limit a row to the series that match, and an empty cell matches all.
    exclude : column, optional
        Marks the rows to learn nothing from, such as a closure. For rows that sold out, use `censored`.
    pool : bool or column, default False
        All series, or those of each group, share what is known of their year and their effects. Each departs from its
        pool as far as its own data demand.
    id_col : column or list, default "unique_id"
        Names the series of a long table. Results keep your columns' names, the type of the ids and the time zone.
    time_col, target_col : column
        Hold the times and the values. By default `"ds"` and `"y"`.
    gaps : {"zero", "missing"}, optional
        What an absent row means. With `"zero"`, each series also runs on to the table's last date. Unset, a few absent
        rows are missing, and a series with many fails and asks you to choose. For repeated dates, use `aggregate`.
    n_jobs : int, optional
        The cores to use. By default all, or as `joblib.parallel_config` says. The numbers do not depend on it.

    Returns
    -------
    Forecast
        For a Dask DataFrame, just its `table`. A bad series fails by itself: see `SeriesWarning`.

    Examples
    --------
    >>> result = fastes.forecast(fastes.datasets.air_passengers(), 2, method="seasonal_naive", level=80)
    >>> result.table.set_index("ds").round()
                forecast  forecast-lo-80  forecast-hi-80
    ds
    1961-01-01     417.0           370.0           464.0
    1961-02-01     391.0           344.0           438.0

    With prices, promotions and holidays, whose plan is the last rows of the table:

    >>> sales = fastes.datasets.grocery()
    >>> result = fastes.forecast(sales, 28, regressors=["price", "promotion"], holidays="US", pool=True, level=None)
    >>> list(result.table)
    ['unique_id', 'ds', 'forecast', 'baseline']
    """
    return run_job(ForecastJob, data, horizon, unpack_method(options))


class ForecastFacts(NamedTuple):
    table: TableFacts | None = None
    donors: Donors | None = None
    pools: PoolFacts = WHOLE_TABLE


class ForecastJob(Job):
    other_tables = "summary", "effects", "contributions", "fitted"

    def __init__(self, data: Data, horizon: int, **options: Any) -> None:
        self.data, self.horizon, self.spec = data, as_horizon(horizon), Specification(**options)
        reading = replace(self.spec.reading(data, self.horizon, self.spec.hierarchy_levels), may_skip=True)
        self.readings, self.pools = [reading], [self.spec.drivers.pool]

    def run(self, facts: ForecastFacts | None = None) -> Outcome:
        is_whole, facts = facts is None, facts or ForecastFacts()
        spec, panel = self.spec, self.read(facts)
        if is_whole and spec.future is not None:
            _warn_of_unknown_items(spec.future, panel)
        if is_whole and spec.lifecycle is not None:
            _warn_of_unused_lifecycles(spec.lifecycle, panel)
        spec.requested_quantiles.check_size(len(panel), self.horizon)
        prediction = spec.predict(panel, self.horizon, facts.pools)
        result = partial(Forecast, prediction, spec.shortest_period, spec.hierarchy_levels)
        return Outcome(result, panel.failures, bool(panel.failures.ok.any()))

    def read(self, facts: ForecastFacts) -> Panel:
        return self.spec.read(self.data, self.readings[0], facts.table, facts.donors, adds_items=True)

    def find_facts(self, parts: Parts[Self]) -> ForecastFacts:
        spec, tables = self.spec, parts.map(attrgetter("data"))
        donors = spec.find_donors(tables)
        facts = ForecastFacts(spec.find_facts(tables, self.readings[0], donors, adds_items=True), donors)
        histories = parts.map(ForecastJob._history, facts)
        return facts._replace(pools=find_pool_facts(histories, spec.drivers, spec.shortest_period))

    def _history(self, facts: ForecastFacts) -> Panel:
        return self.spec.history(self.read(facts))


def _unknown_ids(table: Table, name: str, panel: Panel) -> tuple[int, str]:
    """How many of its ids the panel lacks, and the first of them."""
    if panel.ids is None:
        return 0, ""
    ids = long_table(table, list(panel.ids), name)[list(panel.ids)].drop_duplicates()
    unknown = np.flatnonzero(match_ids(ids, panel.ids) < 0)
    return len(unknown), Failures(ids).names(unknown[:1])[0] if len(unknown) else ""


def _warn_of_unknown_items(future: Table, panel: Panel) -> None:
    count, first = _unknown_ids(future, "future", panel)
    if count:
        warn(
            f"There is no forecast for {pluralise(count, 'series')} that only {option('future')} has, such as "
            f"{first}. Say what a new item is like in {option('lifecycle', ...)}."
        )


def _warn_of_unused_lifecycles(lifecycle: Table, panel: Panel) -> None:
    """A mistyped id would stay on sale. It is no failure, since the list may go back further than the data."""
    count, first = _unknown_ids(lifecycle, "lifecycle", panel)
    if count:
        message = f"Left out {pluralise(count, 'item')} of {option('lifecycle')} that the data lacks, such as {first}."
        warnings.warn(message, stacklevel=5)
