"""A large table as pieces that are loaded where they are needed, and the conversions between Arrow and pandas.

A piece is some rows of one table. A part is what a job runs on: a piece of the data that holds whole series, with the
matching pieces of the tables that go with it.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastes.base.arrays import Ints
from fastes.data.dataframes import as_table
from fastes.partitioned.text_hash import hash_texts

PART_ROWS = 1 << 21  # The usual size of a part: two of Arrow's row groups. A row takes about 130 bytes while it is run.
OVERSIZE = 2  # A file or a pool of up to this many times PART_ROWS is still kept in one part.
TEXT = pa.large_string()


class Piece(ABC):
    @abstractmethod
    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        """Its rows, in at least one table, none much larger than a part. Columns are named by their text."""

    def frame(self) -> pd.DataFrame:
        return as_frame(pa.concat_tables(self.tables()))


@dataclass(frozen=True)
class FramePiece(Piece):
    """A piece that is already in memory."""

    data: pd.DataFrame

    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        yield as_arrow(self.data if columns is None else self.data[list(columns)])

    def frame(self) -> pd.DataFrame:
        return self.data


class Source(ABC):
    """A table in pieces. Each of `pieces` is a `Piece`, or a Dask task that gives one."""

    pieces: list[Any]
    fits: bool = True  # Whether every piece is small enough to be a part.

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @abstractmethod
    def shuffle(self, keys: Sequence[Hashable], count: int) -> list[Any]:
        """The rows in `count` new pieces. A key goes to the same position in the list, whatever its table."""


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The one type for all the ways in which files store a kind of value."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if pa.types.is_string(kind) or pa.types.is_string_view(kind):
        return TEXT
    return pa.timestamp("ms") if pa.types.is_date(kind) else kind


def as_arrow(frame: pd.DataFrame) -> pa.Table:
    """Convert to the plain types. A column with only missing objects becomes text, as it will be in other parts."""
    columns = {str(name): pa.array(column, from_pandas=True) for name, column in frame.items()}
    kinds = {
        name: TEXT if pa.types.is_null(each := plain_type(column.type)) else each for name, column in columns.items()
    }
    return pa.table({name: column.cast(kinds[name]) for name, column in columns.items()})


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Convert without making Python objects of the text, which pandas 2 would do."""
    table = table.combine_chunks()
    texts = {field.name: pd.arrays.ArrowStringArray(table[field.name]) for field in table.schema if field.type == TEXT}
    others = as_table(table.drop_columns(list(texts)))
    return pd.DataFrame(
        {name: texts[name] if name in texts else others[name] for name in table.column_names}, copy=False
    )


def look_up_times(frame: pd.DataFrame, time: Hashable, dates: pd.Series) -> pd.DataFrame:
    """The frame with its column of text replaced by `dates`, whose index is that text."""
    frame = frame.copy(deep=False)
    frame[time] = dates.array.take(dates.index.get_indexer(frame[time]), allow_fill=True)
    return frame


def with_types(frame: pd.DataFrame, dtypes: Mapping[Hashable, Any]) -> pd.DataFrame:
    """The frame under these names and types, which are in the order of its columns."""
    frame = frame.set_axis(list(dtypes), axis=1)
    return frame.astype({name: dtype for name, dtype in dtypes.items() if frame[name].dtype != dtype})


def unknown_categoricals(meta: pd.DataFrame) -> list[Hashable]:
    """The columns of a Dask DataFrame's `meta` whose categories may differ from partition to partition."""
    from dask.dataframe.utils import has_known_categories  # Slow to import, and not needed for folders.

    return [name for name, column in meta.select_dtypes("category").items() if not has_known_categories(column)]


def dtypes_of(meta: pd.DataFrame) -> dict[Hashable, Any]:
    """The types of a Dask DataFrame's `meta`, without the placeholder for unknown categories."""
    return dict(meta.dtypes) | dict.fromkeys(unknown_categoricals(meta), "category")


def hash_rows(table: pa.Table, columns: Sequence[Hashable]) -> Ints:
    """A hash of each row. Equal values give equal hashes in any part and process, whatever their integers' width."""
    hashes = np.zeros(len(table), np.int64)
    for name in columns if len(table) else ():
        hashes = pd.util.hash_array(hashes ^ _to_integers(table[str(name)])).view(np.int64)
    return hashes


def _to_integers(column: pa.ChunkedArray) -> Ints:
    """Integers as they are, and any other value as the hash of its text."""
    if pa.types.is_integer(column.type):
        return column.fill_null(0).to_numpy().astype(np.int64, copy=False)
    if isinstance(column.type, pa.BaseExtensionType):  # Such as a UUID, whose bytes are no text.
        column = pa.chunked_array([each.storage for each in column.chunks], column.type.storage_type)
    kind = pa.large_binary() if pa.types.is_fixed_size_binary(column.type) or column.type == pa.binary() else TEXT
    numbers, row = np.empty(len(column), np.int64), 0
    for texts in (each for each in column.cast(kind).fill_null("").chunks if len(each)):
        _, offsets, letters = texts.buffers()
        bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        hash_texts(np.frombuffer(letters or b"", np.uint8), bounds, hashes=numbers[row : row + len(texts)])
        row += len(texts)
    return numbers
