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

    The verb itself returns only the main table. This call reads the data, to gather each series and settle the
    calendars. The rest runs when a table is computed, on the current `Client` if there is one. It needs `fastes[dask]`.

    Parameters
    ----------
    verb : function
        `fastes.forecast`, `fastes.grid_search` or `fastes.backtest`.
    data : Dask DataFrame
        A long table with ids. A series may be spread over its partitions.
    horizon : int
        As for the verb.
    **options : optional
        Those of the verb, except for a hierarchy. The future and the params may be Dask DataFrames too.

    Returns
    -------
    Tables
        It has the main `table`, and `failures` with the ids and reasons of the series that failed. A forecast also has
        `summary`, `effects`, `contributions`, `fitted`, and `total()` without `by`. A search has `leaderboard` and
        `best`. `dask.compute(a, b)` runs the verb once for both.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> sales = dd.from_pandas(fastes.datasets.skus(20), npartitions=2)
    >>> result = fastes.lazily(fastes.forecast, sales, 13)
    >>> len(result.table.compute()), len(result.summary.compute())
    (260, 20)
    """
    if not callable(verb) or verb not in JOBS:
        raise invalid("verb", f"must be fastes.forecast, fastes.grid_search or fastes.backtest, not {verb!r}.")
    return lazy_tables(JOBS[verb], data, horizon, unpack_method(options) if verb is forecast else options)
