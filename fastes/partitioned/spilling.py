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

from fastes.base.arrays import Ints, offsets_of
from fastes.data.runs import counting_sort
from fastes.partitioned.pieces import Piece, hashes_of, with_types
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
    count: int
    dtypes: Mapping[Hashable, Any] | None  # Those of the DataFrame that it came from, if any.

    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        tables = []
        for name in self.files:
            with pa.OSFile(str(self.scratch.path / name)) as stream:
                file = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(use_threads=False))
                batches = map(file.get_batch, range(self.number, file.num_record_batches, self.count))
                tables.append(pa.Table.from_batches(batches, file.schema))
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
    files = gathered([task(_spill, piece, keys, count, scratch.path) for piece in pieces], "Gathering series")
    return [Bucket(scratch, files, number, count, dtypes) for number in range(count)]


def _spill(piece: Piece, keys: Sequence[Hashable], count: int, folder: Path) -> str:
    """Each attempt has a file of its own, since a worker may be lost in the middle of one."""
    name, writer = f"{secrets.token_hex(8)}.arrow", None
    with pa.OSFile(str(folder / name), "wb") as stream:
        for table in piece.tables():
            if writer and not len(table):
                continue
            writer = writer or pa.ipc.new_file(stream, table.schema)
            buckets = buckets_of(table, keys, count)
            offsets, order = offsets_of(np.bincount(buckets, minlength=count)), np.empty_like(buckets)
            counting_sort(np.arange(len(table)), buckets, slots=offsets.copy(), order=order)
            columns = [column.combine_chunks().take(order) for column in table.columns]
            batch = pa.record_batch(columns, schema=table.schema)
            for begin, end in pairwise(offsets.tolist()):
                writer.write_batch(batch.slice(begin, end - begin))
        assert writer is not None
        writer.close()
    return name
