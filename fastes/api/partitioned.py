"""The verbs on a Dask DataFrame. Dask itself is imported only when one comes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fastes.base.errors import invalid

if TYPE_CHECKING:
    from fastes.partitioned.tables import Tables

VERBS = "forecast", "grid_search", "backtest"


def is_partitioned(data: Any) -> bool:
    return hasattr(type(data), "npartitions")


def lazily(verb: Callable[..., Any], data: Any, horizon: int, **options: Any) -> "Tables":
    """Run `forecast`, `grid_search` or `backtest` on a Dask DataFrame, and get all its tables as Dask DataFrames.

    The verb itself returns only `.table`. This has `.failures` too, and `.summary`, `.effects` or `.best`.
    """
    if getattr(verb, "__name__", None) not in VERBS:
        raise invalid("verb", f"must be fastes.forecast, fastes.grid_search or fastes.backtest, not {verb!r}.")
    if not is_partitioned(data) or not hasattr(data, "columns"):
        raise invalid("data", f"must be a Dask DataFrame with ids, dates and values, not a {type(data).__name__}.")
    from fastes.partitioned.jobs import Job
    from fastes.partitioned.tables import Tables

    return Tables(Job(verb, {"horizon": horizon, **options}), data)


def lazy_table(verb: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """For a verb to hand on its own `locals()`."""
    options = arguments.pop("options")
    return lazily(verb, **arguments, **options).table
