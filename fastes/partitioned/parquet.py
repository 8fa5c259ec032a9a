"""A folder of Parquet files as one table, cut into pieces of about a part each. Only the footers are read here."""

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
from fastes.partitioned.pieces import TEXT, Piece, hashes_of, plain_type

SUFFIXES = (".parquet", ".parq", ".pq")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")  # Not 007, which as a number would be the id 7.
BATCH = 1 << 17  # Rows decoded at a time.
BUFFER = 1 << 20  # Bytes read at a time, so that no large row group is held whole.


class Span(NamedTuple):
    """Some row groups of a file."""

    path: str
    groups: range
    rows: int
    keys: dict[str, Any]  # The values that its folders' names give, as in year=2024.


@dataclass(frozen=True)
class Chunk(Piece):
    """Where a file is cut, the rows that open the later chunk go to the earlier, as far as they have one id.

    So a file that is sorted by id is cut between series, wherever its row groups end.
    """

    spans: list[Span]
    schema: pa.Schema
    ids: list[str]
    following: Span | None = None

    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        names = self.schema.names if columns is None else list(dict.fromkeys([*map(str, columns), *self.ids]))
        schema = pa.schema([self.schema.field(name) for name in names])
        held, rows = [schema.empty_table()], 0
        for table in self._read(schema):
            if rows >= pieces.ROWS * pieces.OVERSIZE:
                yield pa.concat_tables(held)
                held, rows = held[:1], 0
            held.append(table)
            rows += len(table)
        yield pa.concat_tables(held)

    def _read(self, schema: pa.Schema) -> Iterator[pa.Table]:
        for span in self.spans:
            if span.groups.start:
                yield from (rest for _, rest in self._after_first_id(span, schema, BATCH))
            else:
                yield from _batches(span, schema, BATCH)
        for opening, rest in self._after_first_id(self.following, schema, BATCH // 8) if self.following else ():
            yield opening
            if len(rest):
                break

    def _after_first_id(self, span: Span, schema: pa.Schema, size: int) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Each batch in two: the rows of the span's opening run, and those after it."""
        first, is_open = None, True
        for table in _batches(span, schema, size):
            count = 0
            if is_open:
                hashes = hashes_of(table, self.ids)
                first = hashes[0] if first is None else first
                count = int(np.append(hashes != first, True).argmax())
                is_open = count == len(table)
            yield table[:count], table[count:]


def _batches(span: Span, schema: pa.Schema, size: int) -> Iterator[pa.Table]:
    with _opened(span.path) as file:
        stored = [name for name in schema.names if name in file.schema_arrow.names]
        for batch in file.iter_batches(min(size, pieces.ROWS), list(span.groups), stored, use_threads=False):
            for name in set(schema.names) - set(stored):
                batch = batch.append_column(name, pa.repeat(pa.scalar(span.keys[name], TEXT), len(batch)))
            yield pa.table(batch).select(schema.names).cast(schema)


@contextmanager
def _opened(path: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=BUFFER, pre_buffer=False) as file:
            yield file
    except (OSError, pa.ArrowException) as error:
        raise ValueError(f"{path} cannot be read: {str(error).rstrip('. ')}. Check that the file is whole.") from error


class File(NamedTuple):
    path: str
    schema: pa.Schema
    sizes: list[int]  # Of its row groups.
    keys: dict[str, Any]


@dataclass(frozen=True)
class Folder:
    """One file may stand for a folder. Names that start with . or _ are hidden, as for other readers."""

    path: str
    files: list[File]
    left_out: list[str]  # Files that are not Parquet.

    @classmethod
    def of(cls, path: str) -> "Folder":
        root, files, left_out = Path(path).expanduser().absolute(), [], []
        for each in _listed(root) if root.is_dir() else [root]:
            if _is_parquet(each):
                files.append(_described(each, each.relative_to(root).parent.parts))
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
        """One that holds the column of every file."""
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

    def chunks(self, schema: pa.Schema, ids: list[str]) -> list[Chunk]:
        """Small files go together, and large ones are cut."""
        chunks, spans, rows = [], list[Span](), 0
        for file in self.files:
            cut = _spans(file)
            if spans and (len(cut) > 1 or rows + cut[0].rows > pieces.ROWS):
                chunks.append(Chunk(spans, schema, ids))
                spans, rows = [], 0
            chunks += [Chunk([span], schema, ids, following) for span, following in pairwise(cut)]
            spans, rows = [*spans, cut[-1]], rows + cut[-1].rows
        return [*chunks, Chunk(spans, schema, ids)]

    @property
    def has_huge_groups(self) -> bool:
        """Such a row group can be streamed, but not cut."""
        return any(size > pieces.OVERSIZE * pieces.ROWS for file in self.files for size in file.sizes)


def _spans(file: File) -> list[Span]:
    spans = [Span(file.path, range(0), 0, file.keys)]
    most = pieces.ROWS * (pieces.OVERSIZE if sum(file.sizes) <= pieces.OVERSIZE * pieces.ROWS else 1)
    for group, size in enumerate(file.sizes):
        if size and spans[-1].rows and spans[-1].rows + size > most:
            spans.append(Span(file.path, range(group, group), 0, file.keys))
        spans[-1] = spans[-1]._replace(groups=range(spans[-1].groups.start, group + 1), rows=spans[-1].rows + size)
    return spans


def _listed(folder: Path) -> Iterator[Path]:
    try:
        names = sorted(name for name in os.listdir(folder) if "=" in name or not name.startswith((".", "_")))
    except OSError as error:
        raise ValueError(f"{folder} cannot be read: {error.strerror}.") from error
    for path in (folder / name for name in names if not name.startswith(".")):
        yield from _listed(path) if path.is_dir() else [path]


def _is_parquet(path: Path) -> bool:
    """Hive gives its files no suffix."""
    if path.suffix.lower() in SUFFIXES or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _described(path: Path, folders: tuple[str, ...]) -> File:
    pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
    keys = {name: None if value == HIVE_NULL else value for name, value in pairs}
    with _opened(str(path)) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        return File(str(path), file.schema_arrow.remove_metadata(), sizes, keys)
