"""A piece of a table that can be loaded where it is needed; the way between Arrow and pandas; and hashes of ids."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastes.base.arrays import Ints
from fastes.data.foreign import as_table
from fastes.partitioned.texts import hash_texts

ROWS = 1 << 21  # In a part: two of the row groups that Arrow writes. A row takes about 130 bytes while it is run.
OVERSIZE = 2  # Times that, up to which a file or a pool is kept in one part.
TEXT = pa.large_string()


class Piece(ABC):
    @abstractmethod
    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        """Its rows, in at least one table, none much larger than a part. Columns are named by their text."""

    def frame(self) -> pd.DataFrame:
        return as_frame(pa.concat_tables(self.tables()))


@dataclass(frozen=True)
class Loaded(Piece):
    data: pd.DataFrame

    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        yield as_arrow(self.data if columns is None else self.data[list(columns)])

    def frame(self) -> pd.DataFrame:
        return self.data


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The one type for all the ways in which files store a kind of value."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if pa.types.is_string(kind) or pa.types.is_string_view(kind):
        return TEXT
    if pa.types.is_date(kind):
        return pa.timestamp("ms")
    return pa.float64() if pa.types.is_decimal(kind) else kind


def as_arrow(frame: pd.DataFrame) -> pa.Table:
    """A column of objects that are all missing is text, as it will be in other parts."""
    columns = {str(name): pa.array(column, from_pandas=True) for name, column in frame.items()}
    kinds = {
        name: TEXT if pa.types.is_null(each := plain_type(column.type)) else each for name, column in columns.items()
    }
    return pa.table({name: column.cast(kinds[name]) for name, column in columns.items()})


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Text stays in Arrow, in pandas 2 as well."""
    table = table.combine_chunks()
    texts = {field.name: pd.arrays.ArrowStringArray(table[field.name]) for field in table.schema if field.type == TEXT}
    others = as_table(table.drop_columns(list(texts)))
    return pd.DataFrame(
        {name: texts[name] if name in texts else others[name] for name in table.column_names}, copy=False
    )


def with_types(frame: pd.DataFrame, dtypes: Mapping[Hashable, Any]) -> pd.DataFrame:
    """The frame under these names and types, which are in the order of its columns."""
    frame = frame.set_axis(list(dtypes), axis=1)
    return frame.astype({name: dtype for name, dtype in dtypes.items() if frame[name].dtype != dtype})


def hashes_of(table: pa.Table, columns: Sequence[Hashable]) -> Ints:
    """By row. Equal values give equal hashes in any part and process, whatever the width of their integers."""
    hashes = np.zeros(len(table), np.int64)
    for name in columns if len(table) else ():
        hashes = pd.util.hash_array(hashes ^ _numbers(table[str(name)])).view(np.int64)
    return hashes


def _numbers(column: pa.ChunkedArray) -> Ints:
    if pa.types.is_integer(column.type):
        return column.fill_null(0).to_numpy().astype(np.int64, copy=False)
    numbers, row = np.empty(len(column), np.int64), 0
    for texts in (each for each in column.cast(TEXT).fill_null("").chunks if len(each)):
        _, offsets, letters = texts.buffers()
        bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        hash_texts(np.frombuffer(letters or b"", np.uint8), bounds, hashes=numbers[row : row + len(texts)])
        row += len(texts)
    return numbers
