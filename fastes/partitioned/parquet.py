"""A folder of Parquet files as one table, cut into pieces of about a part each.

`Folder` reads only the footers, and a `ParquetPiece` streams its rows when it is loaded. pyarrow.dataset is not used,
because its scanner's memory grows with a row group, and a large file may be one row group. Its discovery would spare
little: it takes the hive folder store=007 for 7, and can skip other formats only by skipping damaged files too.
"""

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastes.partitioned import pieces
from fastes.partitioned.pieces import TEXT, Piece, hash_rows, plain_type
from fastes.partitioned.stored_types import to_working_type

SUFFIXES = (".parquet", ".parq", ".pq")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json*": "Iceberg"}
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")  # Not 007, which as a number would be the id 7.
BATCH_ROWS = 1 << 17  # Rows decoded at a time.
BUFFER_BYTES = 1 << 20  # Bytes read at a time, so that no large row group is held whole.


class Footer(NamedTuple):
    """What is known of a file before its rows are read."""

    path: str
    schema: pa.Schema
    sizes: list[int]  # The rows in each row group.
    keys: dict[str, Any]  # The values that its hive folders give, as in year=2024.


class RowGroups(NamedTuple):
    """Consecutive row groups of one file."""

    path: str
    groups: range
    rows: int
    keys: dict[str, Any]


@dataclass(frozen=True)
class Folder:
    """A folder, or one file in its place. Names that start with . or _ are hidden, as they are for other readers."""

    path: str
    files: list[Footer]
    left_out: list[str]  # Files that are not Parquet.

    @classmethod
    def of(cls, path: str) -> "Folder":
        root, files, left_out = Path(path).expanduser().absolute(), [], []
        for parent in root.parents if root.is_dir() else ():
            _refuse_table_format(parent)
        for each in _list_files(root) if root.is_dir() else [root]:
            if _is_parquet(each):
                files.append(_read_footer(each, each.relative_to(root).parent.parts))
            else:
                left_out.append(each.name)
        if not (files := [file for file in files if sum(file.sizes)] or files[:1]):
            raise ValueError(f"{path} holds no Parquet file. Only Parquet is worked through in parts.")
        return cls(path, files, left_out)

    @property
    def rows(self) -> int:
        return sum(sum(file.sizes) for file in self.files)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for file in self.files for name in (*file.schema.names, *file.keys)))

    def type_of(self, name: str) -> pa.DataType:
        """A type that can hold this column of every file."""
        kinds = {}
        for file in self.files:
            if name in file.schema.names:
                kinds[plain_type(file.schema.field(name).type)] = file.path
            elif name not in file.keys:
                raise ValueError(f"{file.path} has no column {name!r}. Add it, or move that file out of the folder.")
        keys = {file.keys[name] for file in self.files if name not in file.schema.names} - {None}
        if not kinds:
            return pa.int64() if all(map(WHOLE_NUMBER.fullmatch, keys)) else TEXT
        try:
            kind = pa.unify_schemas([pa.schema({name: kind}) for kind in kinds], promote_options="permissive").types[0]
        except pa.ArrowException:
            found = ", and ".join(f"{kind} in {path}" for kind, path in kinds.items())
            raise ValueError(f"The column {name!r} is {found}. Save all the files with one type.") from None
        return pa.float64() if pa.types.is_null(kind) else kind

    def stored_type(self, name: str) -> pa.DataType:
        """As `type_of`, but days stay dates if every file has them so."""
        kinds = [file.schema.field(name).type for file in self.files if name in file.schema.names]
        return pa.date32() if kinds and all(map(pa.types.is_date, kinds)) else self.type_of(name)

    def chunks(self, schema: pa.Schema, ids: list[str]) -> list["ParquetPiece"]:
        """The table as pieces with these columns. Small files are put together, and large ones are cut."""
        chunks, spans, rows = [], list[RowGroups](), 0
        for file in self.files:
            cut = _cut_file(file)
            if spans and (len(cut) > 1 or rows + cut[0].rows > pieces.PART_ROWS):
                chunks.append(ParquetPiece(spans, schema, ids))
                spans, rows = [], 0
            chunks += [ParquetPiece([span], schema, ids, following) for span, following in pairwise(cut)]
            spans, rows = [*spans, cut[-1]], rows + cut[-1].rows
        return [*chunks, ParquetPiece(spans, schema, ids)]

    @property
    def has_huge_groups(self) -> bool:
        """Whether a row group is too large for a part. It can be streamed into a shuffle, but not cut."""
        return any(size > pieces.OVERSIZE * pieces.PART_ROWS for file in self.files for size in file.sizes)


def _refuse_table_format(folder: Path) -> None:
    for sign, name in TABLE_FORMATS.items():
        if any(folder.glob(sign)):
            raise ValueError(
                f"{folder} is a table of {name}, whose files also hold rows that were deleted or replaced. "
                "Export its current rows as plain Parquet, with Spark, DuckDB or its own library, and give that folder."
            )


def _list_files(folder: Path) -> Iterator[Path]:
    _refuse_table_format(folder)
    try:
        names = sorted(name for name in os.listdir(folder) if "=" in name or not name.startswith((".", "_")))
    except OSError as error:
        raise ValueError(f"{folder} cannot be read: {error.strerror}.") from error
    for path in (folder / name for name in names if not name.startswith(".")):
        yield from _list_files(path) if path.is_dir() else [path]


def _is_parquet(path: Path) -> bool:
    """By its suffix, or else by its first bytes, since Hive gives its files no suffix."""
    if path.suffix.lower() in SUFFIXES or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _read_footer(path: Path, folders: tuple[str, ...]) -> Footer:
    pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
    keys = {name: None if value == HIVE_NULL else value for name, value in pairs}
    with _open_parquet(str(path)) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        return Footer(str(path), file.schema_arrow.remove_metadata(), sizes, keys)


def _cut_file(file: Footer) -> list[RowGroups]:
    """Spans of about a part each, or one span for a file that is small enough to stay whole."""
    spans = [RowGroups(file.path, range(0), 0, file.keys)]
    most = pieces.PART_ROWS * (pieces.OVERSIZE if sum(file.sizes) <= pieces.OVERSIZE * pieces.PART_ROWS else 1)
    for group, size in enumerate(file.sizes):
        if size and spans[-1].rows and spans[-1].rows + size > most:
            spans.append(RowGroups(file.path, range(group, group), 0, file.keys))
        spans[-1] = spans[-1]._replace(groups=range(spans[-1].groups.start, group + 1), rows=spans[-1].rows + size)
    return spans


@dataclass(frozen=True)
class ParquetPiece(Piece):
    """Several small files, or some row groups of a large one.

    A series may run across the place where a file is cut. So a piece also takes the rows of the first id in the
    `following` row groups, and the next piece skips them. A file that is sorted by id is thus cut between series.
    """

    spans: list[RowGroups]
    schema: pa.Schema
    ids: list[str]
    following: RowGroups | None = None

    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        names = self.schema.names if columns is None else list(dict.fromkeys([*map(str, columns), *self.ids]))
        schema = pa.schema([self.schema.field(name) for name in names])
        held, rows = [schema.empty_table()], 0
        for table in self._read(schema):
            if rows >= pieces.PART_ROWS * pieces.OVERSIZE:
                yield pa.concat_tables(held)
                held, rows = held[:1], 0
            held.append(table)
            rows += len(table)
        yield pa.concat_tables(held)

    def _read(self, schema: pa.Schema) -> Iterator[pa.Table]:
        for span in self.spans:
            if span.groups.start:
                yield from (rest for _, rest in self._split_first_id(span, schema, BATCH_ROWS))
            else:
                yield from _read_batches(span, schema, BATCH_ROWS)
        for first_run, rest in self._split_first_id(self.following, schema, BATCH_ROWS // 8) if self.following else ():
            yield first_run
            if len(rest):
                break

    def _split_first_id(self, span: RowGroups, schema: pa.Schema, size: int) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Each batch in two: its rows from the span's first run of one id, and the rest."""
        first, in_first_run = None, True
        for table in _read_batches(span, schema, size):
            count = 0
            if in_first_run:
                hashes = hash_rows(table, self.ids)
                first = hashes[0] if first is None else first
                count = int(np.append(hashes != first, True).argmax())
                in_first_run = count == len(table)
            yield table[:count], table[count:]


def _read_batches(span: RowGroups, schema: pa.Schema, size: int) -> Iterator[pa.Table]:
    with _open_parquet(span.path) as file:
        stored = [name for name in schema.names if name in file.schema_arrow.names]
        for batch in file.iter_batches(min(size, pieces.PART_ROWS), list(span.groups), stored, use_threads=False):
            for name in set(schema.names) - set(stored):
                batch = batch.append_column(name, pa.repeat(pa.scalar(span.keys[name], TEXT), len(batch)))
            yield pa.table([to_working_type(batch[field.name], field.type) for field in schema], schema=schema)


@contextmanager
def _open_parquet(path: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
            yield file
    except (OSError, pa.ArrowException) as error:
        raise ValueError(f"{path} cannot be read: {str(error).rstrip('. ')}. Check that the file is whole.") from error
