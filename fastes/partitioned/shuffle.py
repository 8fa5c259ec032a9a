"""Bring all the rows of each series into one part, and all the series of each pool too where they fit.

Data that is already cut between series is left as it is. Other data is shuffled by the hash of its ids: by Dask on a
cluster, and through Arrow files on one machine.
"""

import math
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask.delayed import Delayed

from fastes.base.arrays import Ints, offsets_of, segment_ids
from fastes.data.runs import counting_sort
from fastes.partitioned import pieces
from fastes.partitioned.pieces import TEXT, FramePiece, Piece, Source, as_arrow, dtypes_of, hash_rows, with_types
from fastes.partitioned.tasks import cluster, gathered, kept, task

if TYPE_CHECKING:
    import dask.dataframe as dd

FIRST_BATCH, LARGEST_BATCH = 2, 32  # How many pieces have their ids compared at first, and at most at a time.
HASH_COLUMN = "__fastes_hash__"


class Arrangement(NamedTuple):
    parts: list[dict[str, Any]]  # Each part's pieces, by the function's argument, such as "data" or "future".
    splits_pools: bool  # Whether the series of a pool may lie in several parts.


def arrange_parts(data: Source, ids: list[Hashable], pool: Hashable, sides: Mapping[str, Source]) -> Arrangement:
    """Cut the data into parts of whole series, along with `sides`: tables with the same ids, such as the future.

    `pool` is the column of the pools, True for one pool of all series, or False for none.
    """
    has_pools = pool is not False
    if sides:
        count = _count_parts(data)
        shuffled = {name: source.shuffle(ids, count) for name, source in {"data": data, **sides}.items()}
        return Arrangement([{name: each[k] for name, each in shuffled.items()} for k in range(count)], has_pools)
    has_whole_series = data.fits and _are_disjoint(data.pieces, ids)
    if has_pools and pool is not True and (by_pool := _gather_pools(data, ids, pool, has_whole_series)):
        return Arrangement([{"data": piece} for piece in by_pool], False)
    parts = data.pieces if has_whole_series else data.shuffle(ids, _count_parts(data))
    return Arrangement([{"data": piece} for piece in parts], has_pools and len(parts) > 1)


def _count_parts(data: Source) -> int:
    return max(math.ceil(data.rows / pieces.PART_ROWS), 1)


def _gather_pools(data: Source, ids: list[Hashable], pool: Hashable, has_whole_series: bool) -> list[Any] | None:
    """Pieces that hold whole pools. None if a pool is too large for a part, or if a series names several pools."""
    if has_whole_series and _are_disjoint(data.pieces, [pool]):
        return data.pieces
    count = _count_parts(data)
    sizes = sum(gathered([task(_count_by_bucket, piece, [pool], count) for piece in data.pieces], "Measuring pools"))
    if np.max(sizes) > pieces.OVERSIZE * pieces.PART_ROWS:
        return None
    by_pool = data.shuffle([pool], count)
    return by_pool if pool in ids or _are_disjoint(by_pool, ids) else None


def _count_by_bucket(piece: Piece, keys: list[Hashable], count: int) -> Any:
    return sum(np.bincount(_assign_buckets(table, keys, count), minlength=count) for table in piece.tables(keys))


def _are_disjoint(candidates: list[Any], keys: list[Hashable]) -> bool:
    """Whether no two pieces share a key. It stops at the first overlap, and holds eight bytes for each key seen."""
    seen, done, count = task(np.empty, 0, np.int64), 0, FIRST_BATCH
    while done < len(candidates) > 1:
        batch = candidates[done : done + count]
        found = kept([task(_distinct_hashes, piece, keys) for piece in batch], "Looking at the ids")
        [seen] = kept([task(_merge_hashes, seen, *found)], "Comparing the ids")
        if task(_has_repeats, seen).compute():
            return False
        done, count = done + count, min(2 * count, LARGEST_BATCH)
    return True


def _distinct_hashes(piece: Piece, keys: list[Hashable]) -> Ints:
    hashes = np.concatenate([_drop_repeats(hash_rows(table, keys)) for table in piece.tables(keys)])
    return _drop_repeats(np.sort(hashes))


def _drop_repeats(values: Ints) -> Ints:
    """Keep the first of each run of equal values."""
    return values[np.append(True, values[1:] != values[:-1])] if len(values) else values


def _merge_hashes(*hashes: Ints) -> Ints:
    return np.sort(np.concatenate(hashes), kind="stable")  # The stable sort is quick on sorted runs.


def _has_repeats(hashes: Ints) -> bool:
    return bool((hashes[1:] == hashes[:-1]).any())


def shuffle_on_disk(
    inputs: Sequence[Any],
    keys: Sequence[Hashable],
    count: int,
    within: Path | str | None,
    dtypes: Mapping[Hashable, Any] | None = None,
) -> list["Bucket"]:
    """Shuffle into `count` buckets, so that rows with equal keys lie together. The files go in a folder `within`.

    Each piece is saved with a record batch for each bucket, and each bucket reads its batch from every file. Dask's own
    shuffle on one machine buffers up to 2 GB of rows, which would triple the peak memory of a run on a folder.
    """
    scratch = ScratchFolder(within)
    saved = gathered([task(_spill_piece, piece, keys, count, scratch.path) for piece in inputs], "Gathering series")
    files = [name for names in saved for name in names]
    return [Bucket(scratch, files, number, dtypes) for number in range(count)]


class ScratchFolder:
    """A folder that is removed with the last bucket that needs it. A copy in another process removes nothing."""

    def __init__(self, within: Path | str | None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="fastes-", dir=within))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class Bucket(Piece):
    """A piece that `shuffle_on_disk` made: batch `number` of each file."""

    scratch: ScratchFolder
    files: list[str]
    number: int
    dtypes: Mapping[Hashable, Any] | None  # Those of the DataFrame that it came from, if any.

    def tables(self, columns: Sequence[Hashable] | None = None) -> Iterator[pa.Table]:
        tables = [_load_bucket(self.scratch.path / name, self.number) for name in self.files]
        yield pa.concat_tables([table for table in tables if len(table)] or tables[:1], promote_options="permissive")

    def frame(self) -> pd.DataFrame:
        return super().frame() if self.dtypes is None else with_types(super().frame(), self.dtypes)


def _assign_buckets(table: pa.Table, keys: Sequence[Hashable], count: int) -> Ints:
    return hash_rows(table, keys) % count


def _spill_piece(piece: Piece, keys: Sequence[Hashable], count: int, folder: Path) -> list[str]:
    """Return the names of the files. They are new on each attempt, since a worker may be lost in the middle of one."""
    return [_save_buckets(table, _assign_buckets(table, keys, count), count, folder) for table in piece.tables()]


def _save_buckets(table: pa.Table, buckets: Ints, count: int, folder: Path) -> str:
    offsets, order = offsets_of(np.bincount(buckets, minlength=count)), np.empty_like(buckets)
    counting_sort(np.arange(len(table)), buckets, slots=offsets.copy(), order=order)
    batch = pa.record_batch(
        [_reorder_and_encode(each.combine_chunks(), order) for each in table.columns], table.column_names
    )
    name, options = f"{secrets.token_hex(8)}.arrow", pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.OSFile(str(folder / name), "wb") as stream, pa.ipc.new_file(stream, batch.schema, options=options) as file:
        for begin, end in pairwise(offsets.tolist()):
            file.write_batch(batch[begin:end])
    return name


def _load_bucket(path: Path, bucket: int) -> pa.Table:
    with pa.OSFile(str(path)) as stream:
        batch = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(use_threads=False)).get_batch(bucket)
    return pa.table([_decode(column) for column in batch.columns], batch.column_names)


def _reorder_and_encode(column: pa.Array, order: Ints) -> pa.Array:
    """The column in this order. Ids and other texts are most of a row's bytes, so they are run-length encoded."""
    if column.type != TEXT:
        return column.take(order)
    texts = pc.run_end_encode(column)
    moved = pc.run_end_encode(segment_ids(np.diff(texts.run_ends, prepend=0)).take(order))
    return pa.RunEndEncodedArray.from_arrays(moved.run_ends, texts.values.take(moved.values))


def _decode(column: pa.Array) -> pa.Array:
    return pc.run_end_decode(column) if pa.types.is_run_end_encoded(column.type) else column


class DaskSource(Source):
    """A Dask DataFrame, with a piece for each partition."""

    def __init__(self, frame: "dd.DataFrame") -> None:
        self.frame, self.pieces = frame, _load_partitions(frame)

    @cached_property
    def rows(self) -> int:  # type: ignore[override]
        return len(self.frame)

    def shuffle(self, keys: Sequence[Hashable], count: int) -> list[Any]:
        frame, dtypes = self.frame, dtypes_of(self.frame._meta)
        if cluster() is None:
            fewer = frame.repartition(npartitions=count) if frame.npartitions > count else frame
            return shuffle_on_disk(
                _load_partitions(fewer), keys, count, dask.config.get("temporary_directory", None), dtypes
            )
        hashed = frame.map_partitions(_add_hashes, keys, meta=_add_hashes(frame._meta, keys), enforce_metadata=False)
        moved = hashed.shuffle(HASH_COLUMN, npartitions=count, ignore_index=True).persist()
        return [task(_restore_piece, each, dtypes) for each in moved.to_delayed()]


def _load_partitions(frame: "dd.DataFrame") -> list[Delayed]:
    return [task(FramePiece, each) for each in frame.to_delayed()]


def _add_hashes(frame: pd.DataFrame, keys: Sequence[Hashable]) -> pd.DataFrame:
    """Partitions may differ in their categories, so categorical columns travel as their values."""
    plain = {name: _without_categories(column) for name, column in frame.items()}
    return pd.DataFrame({**plain, HASH_COLUMN: hash_rows(as_arrow(frame[list(keys)]), keys)})


def _without_categories(column: pd.Series) -> Any:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    return column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)


def _restore_piece(frame: pd.DataFrame, dtypes: dict[Hashable, Any]) -> FramePiece:
    return FramePiece(with_types(frame.drop(columns=HASH_COLUMN), dtypes))
