"""Get at the columns of a pandas, Polars or Arrow table, as pandas objects.

Numbers are shared with the original, not copied. Neither Polars nor Arrow is imported.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
from pandas.api.types import pandas_dtype


def as_table(data: Any) -> Any:
    """A pandas object for a Polars or Arrow one; anything else as it is."""
    library = type(data).__module__.partition(".")[0]
    if library not in ("polars", "pyarrow"):
        return data
    data = data.collect() if hasattr(data, "collect") else data
    if not hasattr(data, "schema"):
        return data.to_pandas()
    if library == "polars":
        return pd.DataFrame({column.name: _from_polars(column) for column in data}, copy=False)
    table = data.to_pandas(split_blocks=True, use_threads=False)
    for name, column in zip(data.column_names, data.columns, strict=True):
        if column.null_count and str(column.type).startswith(("int", "uint")) and name in table:
            table[name] = _with_nulls(column)
    return table


def long_table(data: Any, names: Sequence[Hashable], what: str, advice: str = "") -> pd.DataFrame:
    """The data as a pandas table that has these columns, which may have been in its index. `what` names it."""
    table = as_table(data)
    if isinstance(table, pd.DataFrame) and (indexed := [name for name in table.index.names if name in names]):
        table = table.reset_index([name for name in indexed if name not in table])
    if missing := [name for name in names if not isinstance(table, pd.DataFrame) or name not in table]:
        has = f"it has {list(table.columns[:12])}" if isinstance(table, pd.DataFrame) else "it must be a long table"
        raise ValueError(f"{what} has no column {missing[0]!r}; {has}. {advice}".rstrip())
    return table


def column_names(data: Any) -> list[Any]:
    """Those of a table of any library, without converting it. Anything else has none."""
    if isinstance(data, pd.DataFrame):
        return data.columns.tolist()
    if hasattr(type(data), "collect_schema"):
        return data.collect_schema().names()
    return list(data.column_names) if hasattr(type(data), "column_names") else []


def polars_columns(data: Any, names: list[Any]) -> dict[Any, Any]:
    """Just these columns, if the data is a Polars table that has them all, and some rows."""
    if not hasattr(type(data), "get_column") or not set(names) <= set(data.columns) or data.is_empty():
        return {}
    return {name: _from_polars(data.get_column(name)) for name in names}


def _from_polars(column: Any) -> Any:
    kind = str(column.dtype.base_type())
    if kind in ("Categorical", "Enum"):  # Polars would look up every row's category.
        runs = column.rle().struct
        return runs["value"].to_arrow().to_pandas().array.repeat(runs["len"].to_numpy())
    if column.dtype.is_integer() and column.has_nulls():
        return _with_nulls(column.to_arrow())
    if column.dtype.is_integer() or column.dtype.is_float() or (kind == "Datetime" and not column.dtype.time_zone):
        return column.to_numpy()
    return column.to_pandas()


def _with_nulls(integers: Any) -> Any:
    """Left to itself, Arrow makes them floats, in which long ids run together."""
    nullable = pandas_dtype(str(integers.type).replace("u", "U").replace("i", "I"))
    return integers.to_pandas(types_mapper=lambda _: nullable).array
