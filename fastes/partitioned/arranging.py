"""Bring all the rows of each series into one part, and all the series of each pool too where they fit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Ints
from fastes.partitioned import pieces
from fastes.partitioned.pieces import Piece, hashes_of
from fastes.partitioned.spilling import buckets_of
from fastes.partitioned.tasks import gathered, kept, task

FIRST_LOOK, MOST_AT_ONCE = 2, 32  # Pieces whose ids are compared in the first round, and in any later one.


class Source(ABC):
    """A table in pieces, each a `Piece` or a task that gives one."""

    pieces: list[Any]
    fits: bool = True  # Whether every piece is small enough to be a part.

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @abstractmethod
    def shuffled(self, keys: Sequence[Hashable], count: int) -> list[Any]:
        """`count` pieces. Equal keys go to the same one, from any table."""


class Arrangement(NamedTuple):
    parts: list[dict[str, Any]]  # The pieces of each, by the verb's argument: the data, and tables that go with it.
    splits_pools: bool


def arranged(data: Source, ids: list[Hashable], pool: Hashable, sides: Mapping[str, Source]) -> Arrangement:
    """`sides` are tables with the same ids, such as the future."""
    has_pools = pool is not False
    if sides:
        count = _parts_for(data)
        shuffled = {name: source.shuffled(ids, count) for name, source in {"data": data, **sides}.items()}
        return Arrangement([{name: each[k] for name, each in shuffled.items()} for k in range(count)], has_pools)
    is_whole = data.fits and _are_apart(data.pieces, ids)
    if has_pools and pool is not True and (by_pool := _whole_pools(data, ids, pool, is_whole)):
        return Arrangement([{"data": piece} for piece in by_pool], False)
    parts = data.pieces if is_whole else data.shuffled(ids, _parts_for(data))
    return Arrangement([{"data": piece} for piece in parts], has_pools and len(parts) > 1)


def _parts_for(data: Source) -> int:
    return max(math.ceil(data.rows / pieces.ROWS), 1)


def _whole_pools(data: Source, ids: list[Hashable], pool: Hashable, is_whole: bool) -> list[Any] | None:
    """None if a pool is too large for a part, or if some series' rows do not all name the same."""
    if is_whole and _are_apart(data.pieces, [pool]):
        return data.pieces
    count = _parts_for(data)
    sizes = sum(gathered([task(_bucket_sizes, piece, [pool], count) for piece in data.pieces], "Measuring pools"))
    if np.max(sizes) > pieces.OVERSIZE * pieces.ROWS:
        return None
    by_pool = data.shuffled([pool], count)
    return by_pool if pool in ids or _are_apart(by_pool, ids) else None


def _bucket_sizes(piece: Piece, keys: list[Hashable], count: int) -> Any:
    return sum(np.bincount(buckets_of(table, keys, count), minlength=count) for table in piece.tables(keys))


def _are_apart(pieces: list[Any], keys: list[Hashable]) -> bool:
    """Whether no two pieces share a key. It stops at the first that do, and holds eight bytes for each key seen."""
    seen, done, count = task(np.empty, 0, np.int64), 0, FIRST_LOOK
    while done < len(pieces) > 1:
        found = kept([task(_distinct, piece, keys) for piece in pieces[done : done + count]], "Looking at the ids")
        [seen] = kept([task(_joined, seen, *found)], "Comparing the ids")
        if task(_has_repeats, seen).compute():
            return False
        done, count = done + count, min(2 * count, MOST_AT_ONCE)
    return True


def _distinct(piece: Piece, keys: list[Hashable]) -> Ints:
    hashes = np.concatenate([_without_runs(hashes_of(table, keys)) for table in piece.tables(keys)])
    return _without_runs(np.sort(hashes))


def _without_runs(values: Ints) -> Ints:
    return values[np.append(True, values[1:] != values[:-1])] if len(values) else values


def _joined(*hashes: Ints) -> Ints:
    return np.sort(np.concatenate(hashes), kind="stable")  # Which merges runs that are sorted already.


def _has_repeats(hashes: Ints) -> bool:
    return bool((hashes[1:] == hashes[:-1]).any())
