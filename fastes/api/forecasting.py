"""`forecast`: a table and a horizon in, forecasts with intervals out."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Unpack

from fastes.api.configured import Params, parameter_table
from fastes.api.partitioned import is_partitioned, lazy_table
from fastes.api.registry import (
    MethodChoice,
    as_method,
    check_averaging,
    resolved,
    with_ar,
    with_drivers,
    with_hierarchy,
)
from fastes.base.arguments import Data, Numbers, Table, Weights
from fastes.base.checks import as_horizon
from fastes.base.errors import OptionError, option
from fastes.compose.effects.drivers import Drivers
from fastes.compose.hierarchy.levels import as_levels
from fastes.compose.saved import saved
from fastes.data.groups import Columns
from fastes.data.panel import DataOptions
from fastes.results.forecast import Forecast
from fastes.results.limits import Limits
from fastes.results.method import Options, as_periods
from fastes.results.readout import Readout


def forecast(
    data: Data,
    horizon: int,
    *,
    level: Numbers | None = (80, 95),
    quantiles: Numbers | None = None,
    period: Numbers | None = None,
    method: MethodChoice = "blend",
    params: "Params | None" = None,
    regressors: Hashable | Sequence[Hashable] = None,
    future: Table | None = None,
    holidays: Hashable = None,
    events: Table | None = None,
    exclude: Hashable = None,
    pool: Hashable = False,
    hierarchy: Hashable | Sequence[Columns] = None,
    lower: float | None = None,
    upper: float | None = None,
    window: int | None = None,
    weights: Weights | None = None,
    ar: int = 0,
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> Forecast:
    """Forecast every series `horizon` steps past its last row.

    level: the coverage of each interval, in per cent; None for no intervals.
    quantiles: probabilities, such as [0.1, 0.5], which add the columns forecast-q-10 and forecast-q-50.
    period: the season's length, or a list such as [24, 168]. By default the dates tell.
    method: "blend" weighs many smoothers by their evidence. The others are "ets", "ses", "holt", "holt_winters",
        "naive", "seasonal_naive", "mean", "drift", "moving_average", "croston", "sba", "tsb", "theta", "statsmodels",
        a function `(y, horizon) -> forecasts`, or a model as `backtest` takes it. A list of them is averaged.
    params: `search.best`, or the path of a saved one, to forecast with. Series that it lacks get the blend.
    regressors: columns that are known ahead: numbers, flags or categories.
    future: a table of their coming values. Without it, those are the data's trailing rows that have no value.
    holidays: a code of the holidays package, such as "US" or "DE-BY", or a column with each series' code.
    events: a table of dates and `event` names, for all series or, with id or group columns, for some.
    exclude: a column that marks rows to learn nothing from, such as stock-outs.
    pool: True or a column of groups. These series share what is known of their year and their effects.
    hierarchy: levels of id or group columns, such as [["state"], ["state", "region"], ["purpose"]]. Their sums and the
        grand total are forecast too, and the series are reconciled with them. `result.total(by=)` gives the sums.
    lower, upper: limits of the forecast, its quantiles and its paths. `lower` replaces the automatic floor at zero.
    window, weights: of "moving_average". Weights are `{lag: weight}`, or a list with the oldest first.
    ar: the order of an AR model of the method's errors, whose forecast corrects the method's.
    """
    if is_partitioned(data):
        return lazy_table(forecast, dict(locals()))
    method = resolved(method)
    chosen = as_method(method)
    check_averaging(method, window, weights)
    if params is not None:
        if method != "blend":
            raise OptionError(f"Pass either {option('params')} or {option('method')}, not both.", "params")
        chosen = partial(saved, parameter_table(params), chosen)
    horizon, readout, limits = as_horizon(horizon), Readout.of(level, quantiles), Limits.of(lower, upper)
    drivers, settings = (
        Drivers.of(regressors, holidays, events, exclude, pool),
        Options(horizon, as_periods(period), n_jobs, window, weights),
    )
    levels = as_levels(hierarchy)
    chosen = with_drivers(with_hierarchy(with_ar(chosen, ar), levels), method if params is None else None, drivers)
    panel = drivers.read(data, future, horizon, levels, **options)
    readout.check_size(len(panel), horizon)
    fitted = chosen(panel, settings)
    return Forecast(panel, fitted, panel.future(horizon), readout, settings.period, limits=limits, hierarchy=levels)
