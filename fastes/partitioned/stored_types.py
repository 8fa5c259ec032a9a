"""Parquet's types that pandas does not hold well: decimals, UUIDs, dates and periods.

They are converted as they are read, to text where they are ids, and get their stored types back as they are saved.
"""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

import pandas as pd
import pandas.core.arrays.arrow.extension_types  # Until this is imported, Arrow reads a period as a bare number.
import pyarrow as pa
import pyarrow.compute as pc

from fastes.partitioned.pieces import TEXT, as_arrow, plain_type

UUID_BYTES = pa.binary(16)


def working_type(stored: pa.DataType, is_label: bool) -> pa.DataType:
    """The type in which a column is worked on. As floats, long ids would run together."""
    if pa.types.is_decimal(stored):
        return TEXT if is_label else pa.float64()
    if _is_period(stored):
        return pa.timestamp("us")
    return TEXT if _is_uuid(stored) else plain_type(stored)


def to_working_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if _is_period(column.type):
        periods = column.type.to_pandas_dtype().__from_arrow__(column)
        column = pa.array(pd.PeriodIndex(periods).to_timestamp())
    elif _is_uuid(column.type):
        column = _map_distinct(getattr(column, "storage", column), lambda raw: str(UUID(bytes=raw)), TEXT)
    return column.cast(kind)


def with_stored_types(frame: pd.DataFrame, stored: Mapping[str, pa.DataType]) -> pa.Table:
    """A result, with these columns as the data had them. Periods stay dates, as only pandas could read them."""
    table = as_arrow(frame)
    for place, name in enumerate(table.column_names):
        if name in stored:
            table = table.set_column(place, name, _restore(table[name].combine_chunks(), stored[name]))
    return table


def _restore(column: pa.Array, stored: pa.DataType) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        is_whole_days = column.type.tz is None and pc.floor_temporal(column, unit="day").equals(column)
        return (
            column.cast(pa.date32()) if is_whole_days and (pa.types.is_date(stored) or _is_period(stored)) else column
        )
    if column.type != TEXT:
        return column
    if _is_uuid(stored):
        return _map_distinct(column, lambda text: UUID(text).bytes, UUID_BYTES).cast(stored)
    if pa.types.is_decimal(stored) or pa.types.is_integer(stored):
        return pc.if_else(pc.equal(column, ""), None, column).cast(stored)
    return column


def _map_distinct(column: pa.Array, change: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    coded = column.dictionary_encode()
    return pa.array([change(each) for each in coded.dictionary.to_pylist()], kind).take(coded.indices)


def _is_uuid(kind: pa.DataType) -> bool:
    return getattr(kind, "storage_type", kind) == UUID_BYTES


def _is_period(kind: pa.DataType) -> bool:
    return getattr(kind, "extension_name", "") == "pandas.period"
