"""The parameter sets of a search, numbered without ever being listed in full.

A form is a kind of trend and of season. A set is a form with values of alpha, beta, gamma and phi. Grid order is trend,
season, alpha, beta, gamma, phi, with the last changing fastest.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import pandas as pd

from fastes.base.arguments import Numbers
from fastes.base.arrays import Floats, Ints, Records
from fastes.base.checks import MAX_CELLS, as_fractions
from fastes.base.errors import OptionError, invalid, option
from fastes.jit.lanes import WIDTH
from fastes.search.window_scoring import AXIS
from fastes.smoothing.model import NEUTRAL, PARAMETERS, Model, Models, absent_models, has_parameters
from fastes.smoothing.model_checks import parse_kind_column

# Trends and seasons usually change slowly, so their values crowd towards zero.
DEFAULT_AXES = (
    np.arange(1, 21) / 20,
    np.array([0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.6]),
    np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75]),
    np.array([0.8, 0.9, 0.97, 1]),
)
LANES = np.arange(WIDTH)
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Sets:
    """Sets of one form: every combination of four axes if `crossed`, else the axes side by side as a table.

    An axis has shape (1, values), or a row of values for each series or pool.
    """

    form: Model
    axes: tuple[Floats, ...]
    crossed: bool

    @property
    def lengths(self) -> list[int]:
        return [axis.shape[1] for axis in self.axes]

    @property
    def count(self) -> int:
        return math.prod(self.lengths) if self.crossed else self.lengths[0]

    def models(self, numbers: Ints, rows: Ints | int = 0) -> Models:
        """The sets with these numbers. `rows` picks the series or pool, where each has axes of its own."""
        places = np.unravel_index(numbers, self.lengths) if self.crossed else [numbers % n for n in self.lengths]
        columns = [axis[rows, at] for axis, at in zip(self.axes, places, strict=True)]
        models = self.form.repeat(columns[0].size).reshape(columns[0].shape)
        for name, column in zip(PARAMETERS, columns, strict=True):
            models[name] = column
        return models

    def patterns(self) -> tuple[Floats, Records]:
        """The axes as `window_scoring.load_axis` reads them."""
        patterns, layout, start, stride = [], [], 0, self.count
        for axis in self.axes:
            length = axis.shape[1]
            stride = stride // length if self.crossed else 1
            cycle = axis.repeat(min(stride, WIDTH), axis=1)
            patterns += [cycle, cycle.take(LANES, axis=1, mode="wrap")]
            layout.append((start, length, stride))
            start += cycle.shape[1] + WIDTH
        return np.concatenate(patterns, axis=1), np.array(layout, AXIS)


def sets_from_models(form: Model, models: Models) -> Sets:
    """The parameters of these models, by row and place, as sets of one form."""
    return Sets(form, tuple(models[name] for name in PARAMETERS), False)


@dataclass(frozen=True)
class GridSlice:
    """`count` consecutive sets of one form, starting at `first` within the form and at `number` within the grid."""

    sets: Sets
    first: int
    count: int
    number: int

    def for_rows(self, rows: Ints) -> "GridSlice":
        """The slice for just these series or pools."""
        if len(self.sets.axes[0]) == 1:
            return self
        return replace(self, sets=replace(self.sets, axes=tuple(axis[rows] for axis in self.sets.axes)))


class Grid:
    """Sets of several forms, numbered in one sequence."""

    def __init__(self, forms: list[Sets]) -> None:
        self.forms = forms
        self.firsts = list(accumulate([0, *(sets.count for sets in forms)]))
        self.count = self.firsts[-1]
        if self.count > MAX_CELLS:
            raise OptionError(
                f"The grid has {self.count:,} sets; the limit is {MAX_CELLS:,}. "
                f"Search a coarser one with {option('refine', ...)}.",
                "refine",
            )

    def sample(self, count: int) -> "Grid":
        """About `count` of the sets, spread evenly over every form and axis."""
        if self.count <= count:
            return self
        samples = []
        for sets in self.forms:
            numbers = np.arange(math.ceil(sets.count * count / self.count)) * coprime_stride(sets.count) % sets.count
            samples.append(sets_from_models(sets.form, sets.models(np.sort(numbers))[None]))
        return Grid(samples)

    def parts(self, first: int, last: int) -> Iterator[GridSlice]:
        """The sets numbered from `first` to before `last`, as a slice for each form."""
        for sets, number in zip(self.forms, self.firsts, strict=False):
            low, high = max(first - number, 0), min(last - number, sets.count)
            if low < high and sets.crossed:
                yield GridSlice(sets, low, high - low, number + low)
            elif low < high:
                axes = tuple(axis[:, low:high] if axis.shape[1] > 1 else axis for axis in sets.axes)
                yield GridSlice(replace(sets, axes=axes), 0, high - low, number + low)

    def models(self, numbers: Ints) -> Models:
        """The set that has each number, with no period yet. A number past the end has no model."""
        models, forms = absent_models(numbers.shape), np.array(self.firsts[1:]).searchsorted(numbers.ravel(), "right")
        for number, sets in enumerate(self.forms):
            if len(own := (forms == number).nonzero()[0]):
                models.put(own, sets.models(numbers.take(own) - self.firsts[number]))
        return models


def crossed_grid(forms: list[Model], given: tuple[Numbers | None, ...]) -> Grid:
    """Every combination of the given or default axes, for each form. A value given twice counts once."""
    axes = [
        default if values is None else _drop_repeats(as_fractions(name, values))
        for name, values, default in zip(PARAMETERS, given, DEFAULT_AXES, strict=True)
    ]
    return Grid([Sets(form, _axes_of_form(form, axes), True) for form in forms])


def _drop_repeats(axis: Floats) -> Floats:
    return pd.unique(axis) if np.count_nonzero(axis[1:] <= axis[:-1]) else axis


def table_grid(forms: list[Model], table: pd.DataFrame) -> Grid:
    """The table's rows under each form, or under their own if the table has trend or seasonal columns."""
    stated = {
        part: parse_kind_column(table, name)
        for part, name in (("trend", "trend"), ("season", "seasonal"))
        if name in table
    }
    found = []
    for form in forms:
        own = np.ones(len(table), bool)
        for part, kinds in stated.items():
            own &= kinds == form[part]
        names = [name for name, has in zip(PARAMETERS, has_parameters(form), strict=True) if has]
        if missing := [name for name in names if name not in table and name != "phi"]:
            raise invalid("grid", f"has no column {missing[0]!r}, which this trend and season need. Add it.")
        rows = table.loc[own, table.columns.intersection(names)]
        if rows.shape[1] < table.columns.isin(PARAMETERS).sum():  # Rows may differ only in what the form lacks.
            rows = rows.drop_duplicates()
        if len(rows):
            axes = [as_fractions(name, rows[name]) if name in rows else np.ones(1) for name in PARAMETERS]
            found.append(Sets(form, _axes_of_form(form, axes), False))
    return Grid(found)


def _axes_of_form(form: Model, axes: list[Floats]) -> tuple[Floats, ...]:
    """The axes, with one neutral value in place of each parameter that the form lacks."""
    choices = zip(axes, has_parameters(form), NEUTRAL, strict=True)
    return tuple(axis[None] if has else np.full((1, 1), neutral) for axis, has, neutral in choices)


def coprime_stride(count: int) -> int:
    """A stride that visits each of `count` places once, and spreads its first visits over all of them."""
    stride = max(round(count * GOLDEN), 1)
    while math.gcd(stride, count) > 1:
        stride -= 1
    return stride
