"""`lazily`: all the tables of a verb on a Dask DataFrame."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fastes.api.backtesting import BacktestJob, backtest
from fastes.api.calls import lazy_tables
from fastes.api.forecasting import ForecastJob, forecast
from fastes.api.searching import SearchJob, grid_search
from fastes.api.specification import unpack_method
from fastes.base.errors import invalid
from fastes.data.jobs import Job

if TYPE_CHECKING:
    from fastes.partitioned.tables import Tables

JOBS: dict[Callable[..., Any], type[Job]] = {forecast: ForecastJob, grid_search: SearchJob, backtest: BacktestJob}


def lazily(verb: Callable[..., Any], data: Any, horizon: int, **options: Any) -> "Tables":
    """Run `forecast`, `grid_search` or `backtest` on a Dask DataFrame, and get all its tables as Dask DataFrames.

    The verb itself returns only `.table`. This has `.failures` too, and `.summary`, `.effects` or `.best`.
    """
    if not callable(verb) or verb not in JOBS:
        raise invalid("verb", f"must be fastes.forecast, fastes.grid_search or fastes.backtest, not {verb!r}.")
    return lazy_tables(JOBS[verb], data, horizon, unpack_method(options) if verb is forecast else options)
