"""`forecast`: a table and a horizon in, forecasts with intervals out."""

from functools import partial
from typing import Any, Unpack

from fastes.api.registry import as_method, check_averaging, with_ar
from fastes.compose.saved import as_params, saved
from fastes.data.panel import DataOptions, as_panel
from fastes.results.forecast import Forecast, check_request, floor_at_zero
from fastes.results.method import Request, as_periods


def forecast(
    data: Any,
    horizon: int,
    *,
    level: Any = (80, 95),
    period: Any = None,
    method: Any = "blend",
    params: Any = None,
    window: int | None = None,
    weights: Any = None,
    ar: int = 0,
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> Forecast:
    """Forecast every series `horizon` steps past its last row.

    level: the coverage of each interval, in per cent; None for no intervals.
    period: the season's length, or a list such as [24, 168]. By default the dates tell.
    method: "blend" weighs many smoothers by their evidence. The others are "ets", "ses", "holt", "holt_winters",
        "naive", "seasonal_naive", "mean", "drift", "moving_average", "statsmodels", or a function
        `(y, horizon) -> forecasts`. A list of them is averaged.
    params: `search.best`, or the path of a saved one, to forecast with. Series that it lacks get the blend.
    window, weights: of "moving_average". Weights are `{lag: weight}`, or a list with the oldest first.
    ar: the order of an AR model of the method's errors, whose forecast corrects the method's.
    """
    chosen = as_method(method)
    check_averaging(method, window, weights)
    if params is not None:
        if method != "blend":
            raise ValueError("Pass either params or method, not both.")
        chosen = partial(saved, as_params(params), chosen)
    chosen, panel = with_ar(chosen, ar), as_panel(data, **options)
    horizon, levels = check_request(len(panel), horizon, level)
    request = Request(horizon, levels, as_periods(period), n_jobs, window, weights)
    outcome = chosen(panel, request)
    floor_at_zero(panel, outcome.bands)
    return Forecast(panel, levels, outcome, request.period)
