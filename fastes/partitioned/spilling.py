"""Shuffle through Arrow files: each piece is saved as a batch for each bucket, and each bucket reads its own."""

import secrets
import shutil
import tempfile
import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastes.base.arrays import Ints, offsets_of, owners
from fastes.data.runs import counting_sort
from fastes.partitioned.pieces import TEXT, Piece, hashes_of, with_types
from fastes.partitioned.tasks import gathered, task


class Scratch:
    """A folder that is removed with the last bucket that needs it. A copy in another process removes nothing."""

    def __init__(self, within: Path | str | None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="fastes-", dir=within))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class Bucket(Piece):
    scratch: Scratch
    files: list[str]
    number: int
    dtypes: Mapping[Hashable, Any] | None  # Those of the DataFrame that it came from, if any.

    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        tables = [_load(self.scratch.path / name, self.number) for name in self.files]
        yield pa.concat_tables([table for table in tables if len(table)] or tables[:1], promote_options="permissive")

    def frame(self) -> pd.DataFrame:
        return super().frame() if self.dtypes is None else with_types(super().frame(), self.dtypes)


def buckets_of(table: pa.Table, keys: Sequence[Hashable], count: int) -> Ints:
    return hashes_of(table, keys) % count


def spilled(
    pieces: Sequence[Any],
    keys: Sequence[Hashable],
    count: int,
    within: Path | str | None,
    dtypes: Mapping[Hashable, Any] | None = None,
) -> list[Bucket]:
    """`count` buckets, in which rows with equal keys lie together."""
    scratch = Scratch(within)
    saved = gathered([task(_spill, piece, keys, count, scratch.path) for piece in pieces], "Gathering series")
    files = [name for names in saved for name in names]
    return [Bucket(scratch, files, number, dtypes) for number in range(count)]


def _spill(piece: Piece, keys: Sequence[Hashable], count: int, folder: Path) -> list[str]:
    """Each attempt has files of its own, since a worker may be lost in the middle of one."""
    return [_save(table, buckets_of(table, keys, count), count, folder) for table in piece.tables()]


def _save(table: pa.Table, buckets: Ints, count: int, folder: Path) -> str:
    offsets, order = offsets_of(np.bincount(buckets, minlength=count)), np.empty_like(buckets)
    counting_sort(np.arange(len(table)), buckets, slots=offsets.copy(), order=order)
    batch = pa.record_batch([_packed(each.combine_chunks(), order) for each in table.columns], table.column_names)
    name, options = f"{secrets.token_hex(8)}.arrow", pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.OSFile(str(folder / name), "wb") as stream, pa.ipc.new_file(stream, batch.schema, options=options) as file:
        for begin, end in pairwise(offsets.tolist()):
            file.write_batch(batch[begin:end])
    return name


def _load(path: Path, bucket: int) -> pa.Table:
    with pa.OSFile(str(path)) as stream:
        batch = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(use_threads=False)).get_batch(bucket)
    return pa.table([_unpacked(column) for column in batch.columns], batch.column_names)


def _packed(column: pa.Array, order: Ints) -> pa.Array:
    """The column in this order. Ids and other texts are most of a row's bytes, so they move and are saved as runs."""
    if column.type != TEXT:
        return column.take(order)
    texts = pc.run_end_encode(column)
    moved = pc.run_end_encode(owners(np.diff(texts.run_ends, prepend=0)).take(order))
    return pa.RunEndEncodedArray.from_arrays(moved.run_ends, texts.values.take(moved.values))


def _unpacked(column: pa.Array) -> pa.Array:
    return pc.run_end_decode(column) if pa.types.is_run_end_encoded(column.type) else column
