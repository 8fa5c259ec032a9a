"""The parameter sets of a search. Grid order is trend, season, alpha, beta, gamma, phi, with the last fastest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import MOST_CELLS, as_shares
from fastes.data.foreign import as_table
from fastes.jit.lanes import WIDTH
from fastes.smoothing.model import PARAMETERS, Form, as_kinds
from fastes.smoothing.recipes import check_runnable

# Trends and seasons usually change slowly, so their values crowd towards zero.
DEFAULT_AXES = (
    np.arange(1, 21) / 20,
    np.array([0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.6]),
    np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75]),
    np.array([0.8, 0.9, 0.97, 1]),
)
UNUSED = (np.nan, 0.0, 0.0, 1.0)
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Sets:
    """Sets of one form: every combination of four axes if `crossed`, else the axes side by side as a table.

    An axis has shape (1, values), or a row of values for each series or pool.
    """

    form: Form
    axes: tuple[Floats, ...]
    crossed: bool

    @cached_property
    def lengths(self) -> list[int]:
        return [axis.shape[1] for axis in self.axes]

    @cached_property
    def strides(self) -> list[int]:
        return [math.prod(self.lengths[k + 1 :]) if self.crossed else 1 for k in range(4)]

    @property
    def count(self) -> int:
        return self.strides[0] * self.lengths[0]

    def parameters(self, numbers: Ints, rows: Ints | int = 0) -> Floats:
        picked = [axis[rows, numbers // k % axis.shape[1]] for axis, k in zip(self.axes, self.strides, strict=True)]
        return np.stack(picked, axis=-1)

    def patterns(self) -> tuple[Floats, Ints]:
        """The axes as `kernels.sweep.load_axis` reads them."""
        patterns = []
        for axis, stride in zip(self.axes, self.strides, strict=True):
            repeats = min(stride, WIDTH)
            patterns += [axis.repeat(repeats, axis=1), axis.take(np.arange(WIDTH) // repeats, axis=1, mode="wrap")]
        starts = list(accumulate([0, *(pattern.shape[1] for pattern in patterns)]))[:-1:2]
        return np.concatenate(patterns, axis=1), np.array([starts, self.lengths, self.strides]).T


@dataclass(frozen=True)
class Part:
    """`count` of the sets, from their `first`, which has `number` in the whole grid."""

    sets: Sets
    first: int
    count: int
    number: int

    def for_rows(self, rows: Ints) -> "Part":
        if len(self.sets.axes[0]) == 1:
            return self
        return replace(self, sets=replace(self.sets, axes=tuple(axis[rows] for axis in self.sets.axes)))


class Grid:
    """Sets of several forms, numbered in one sequence."""

    def __init__(self, blocks: list[Sets]) -> None:
        self.blocks, self.forms = blocks, [sets.form for sets in blocks]
        self.firsts = list(accumulate([0, *(sets.count for sets in blocks)]))
        self.count = self.firsts[-1]
        if self.count > MOST_CELLS:
            raise ValueError(
                f"The grid has {self.count:,} sets; the limit is {MOST_CELLS:,}. Search a coarser one with refine=."
            )

    @cached_property
    def kinds(self) -> Ints:
        """The kinds of trend and of season, each by block. Block -1 has neither: both are -1."""
        return np.array([*self.forms, (-1, -1)]).T

    def sample(self, count: int) -> "Grid":
        """About `count` of the sets, spread evenly over every block and axis."""
        if self.count <= count:
            return self
        blocks = []
        for sets in self.blocks:
            numbers = np.arange(math.ceil(sets.count * count / self.count)) * leap(sets.count) % sets.count
            blocks.append(Sets(sets.form, tuple(sets.parameters(np.sort(numbers)).T[:, None]), False))
        return Grid(blocks)

    def parts(self, first: int, last: int) -> Iterator[Part]:
        """The sets numbered from `first` to before `last`. A part of a table holds only its own rows."""
        for sets, number in zip(self.blocks, self.firsts, strict=False):
            low, high = max(first - number, 0), min(last - number, sets.count)
            if low < high and sets.crossed:
                yield Part(sets, low, high - low, number + low)
            elif low < high:
                axes = tuple(axis[:, low:high] if axis.shape[1] > 1 else axis for axis in sets.axes)
                yield Part(replace(sets, axes=axes), 0, high - low, number + low)

    def describe(self, numbers: Ints) -> tuple[Ints, Floats]:
        """The block and the parameters of each set. A number past the end has block -1."""
        blocks, parameters = np.full(numbers.shape, -1), np.full((*numbers.shape, 4), np.nan)
        for block, sets in enumerate(self.blocks):
            own = (numbers >= self.firsts[block]) & (numbers < self.firsts[block + 1])
            blocks[own], parameters[own] = block, sets.parameters(numbers[own] - self.firsts[block])
        return blocks, parameters


def crossed_grid(forms: list[Form], given: tuple[Any, ...]) -> Grid:
    """Every combination of the given or default axes, for each form. A value given twice counts once."""
    axes = [
        default if values is None else _distinct(as_shares(name, values))
        for name, values, default in zip(PARAMETERS, given, DEFAULT_AXES, strict=True)
    ]
    return Grid([Sets(form, _used(form, axes), True) for form in forms])


def _distinct(axis: Floats) -> Floats:
    return axis if (axis[1:] > axis[:-1]).all() else pd.unique(axis)


def as_set_table(grid: Any, convention: str) -> pd.DataFrame:
    table = pd.DataFrame(as_table(grid))
    if "alpha" not in table or not len(table):
        raise ValueError("grid must be a table with at least one row and the column alpha; beta, gamma, phi as needed.")
    check_runnable(table, "grid")
    if others := [each for each in table.get("convention", pd.Series()).dropna().unique() if each != convention]:
        raise ValueError(f'The sets of grid are in the convention {others[0]!r}. Pass convention="{others[0]}".')
    unknown = [name for name in table if name not in (*PARAMETERS, "trend", "seasonal")]
    if unknown and "status" not in table:  # A leaderboard may bring its other columns along.
        raise ValueError(f"grid has the column {unknown[0]!r}. It takes {', '.join(PARAMETERS)}, trend and seasonal.")
    return table


def kinds_in(table: pd.DataFrame, name: str) -> tuple[Ints, tuple[int, ...]]:
    """Each row's kind of trend or season, and the distinct kinds."""
    codes, names = pd.factorize(table[name].astype(object).where(table[name].notna(), "none"))
    kinds = np.array([as_kinds(name, [each], ())[0] for each in names])
    return kinds[codes], tuple(dict.fromkeys(kinds.tolist()))


def table_grid(forms: list[Form], table: pd.DataFrame) -> Grid:
    """The table's rows under each form, or under their own if the table has trend or seasonal columns."""
    own_kinds = [kinds_in(table, name)[0] if name in table else None for name in ("trend", "seasonal")]
    blocks = []
    for form in forms:
        own = np.ones(len(table), bool)
        for kinds, kind in zip(own_kinds, form, strict=True):
            own &= True if kinds is None else kinds == kind
        names = [name for name, has in zip(PARAMETERS, form.has, strict=True) if has]
        if missing := [name for name in names if name not in table and name != "phi"]:
            raise ValueError(f"grid has no column {missing[0]!r}, which this trend and season need. Add it.")
        rows = table.loc[own, table.columns.intersection(names)]
        if rows.shape[1] < table.columns.isin(PARAMETERS).sum():  # Rows may differ only in what the form lacks.
            rows = rows.drop_duplicates()
        if len(rows):
            axes = [as_shares(name, rows[name]) if name in rows else np.ones(1) for name in PARAMETERS]
            blocks.append(Sets(form, _used(form, axes), False))
    return Grid(blocks)


def _used(form: Form, axes: list[Floats]) -> tuple[Floats, ...]:
    return tuple(axes[k][None] if form.has[k] else np.full((1, 1), UNUSED[k]) for k in range(4))


def leap(count: int) -> int:
    """A stride that visits each of `count` places once, and spreads its first visits over all of them."""
    stride = max(round(count * GOLDEN), 1)
    while math.gcd(stride, count) > 1:
        stride -= 1
    return stride
