"""Move series into lanes, a batch at a time, run the regression's kernels on them, and move the results back."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of, ranges
from fastes.data.runs import end_to_end
from fastes.effects.columns import CEILINGS, FIRST_VARIANCES, Family
from fastes.effects.products import FIRST_REGRESSOR, SHAPES, Matrix, get, multiply, multiply_transposed, put
from fastes.effects.solver import MISSING, Problem, State, solve
from fastes.jit.compiling import kernel
from fastes.jit.exponentials import log
from fastes.jit.lanes import WIDTH, aligned_zeros, greatest, least

ENCODING = np.dtype(  # How a continuous regressor enters one series.
    [
        ("in_logs", "?"),
        ("is_flag", "?"),
        ("usual", "f8"),  # The value that has no effect, after any logarithm, like the next three.
        ("scale", "f8"),  # A change of this size counts as 1.
        ("lowest", "f8"),  # Values beyond these count as these.
        ("highest", "f8"),
        ("before", "f8"),  # The value on the row before the first.
        ("closed", "f8"),  # The value under which nothing sells, or NaN.
    ],
    align=True,
)
FEWEST_VALUES = 4
MOST_OF_TOTAL = 10.0  # A value counts as at most so many times all the others together.
FEWEST_CLOSURES = 3  # Days off that a series must have lacked, for such days to mean closed.
RARELY_OPEN = 0.6  # A weekday whose share of days with a sale is this far under the best one's is a closing day.


def new_lanes(count: int) -> Floats:
    return aligned_zeros(count, np.float32)


class Shared(NamedTuple):
    """What all the series of a timeline have in common. The fields are those of `Matrix` and `Problem`."""

    spans: Ints
    offsets: Ints
    columns: Ints
    values: Floats
    splits: Ints
    shares: Floats
    knots: Ints
    families: Ints
    outside_level: Floats
    roughness: Floats
    is_calendar: Mask  # By column.
    days_off: Ints  # Rows.
    memory: int
    year: int  # In rows.
    week: int  # In rows, if they are days; or else 0.


class Stretch(NamedTuple):
    """Consecutive rows of each of some series, end to end: their past, or their future."""

    counts: Ints
    firsts: Ints  # Of the timeline.
    continuous: list[tuple[Floats, Records]]  # Each one's values by row, and its `ENCODING` by series.
    mark_counts: Ints  # By series: its entries of categories, and of events that are not for all.
    mark_steps: Ints
    mark_columns: Ints

    def take(self, series: Ints) -> "Stretch":
        marks = ranges(offsets_of(self.mark_counts)[series], self.mark_counts[series])
        continuous = [(self.rows_of(values, series), encodings[series]) for values, encodings in self.continuous]
        own = self.counts[series], self.firsts[series], continuous
        return Stretch(*own, self.mark_counts[series], self.mark_steps[marks], self.mark_columns[marks])

    def rows_of(self, values: Floats, series: Ints) -> Floats:
        return end_to_end(values, offsets_of(self.counts)[series], self.counts[series])


class Priors(NamedTuple):
    """By series and column."""

    means: Floats
    variances: Floats
    is_pattern: Mask  # By column: whether the loading scales its mean.
    level_variance: float
    unit: float
    seen_once: Floats  # By family, like the next. See `Problem`.
    trust_once: Floats


class Estimates(NamedTuple):
    """A row for each series, in logs."""

    coefficients: Floats  # By column. The next three cover only the first columns, which have names.
    information: Floats  # Of the series' own data.
    posterior_variances: Floats
    scores: Floats  # The information times how far the data alone would move the coefficient.
    hessians: Floats  # The information on the continuous regressors' slopes, which may move together.
    slopes: Floats  # Each one's average slope, bends and all.
    lasting: Floats  # What the row after adds to that, as far as its changes last.
    centres: Floats  # The calendar's effect on a typical row.
    tails: Floats  # The residuals' degrees of freedom.

    @classmethod
    def blank(cls, count: int, columns: int, named: int, n_continuous: int) -> "Estimates":
        by_name, by_slope = (named,), (n_continuous,)
        shapes = (columns,), by_name, by_name, by_name, (n_continuous, n_continuous), by_slope, by_slope, (), ()
        return cls(*(np.zeros((count, *shape)) for shape in shapes))


class Batch(NamedTuple):
    series: Ints
    begins: Ints  # Of each one's rows in the stretch,
    counts: Ints
    rows: Ints  # and in the matrix.
    matrix: Matrix

    def in_lanes(self, by_series: Floats) -> Floats:
        """The columns of a table with a row for each series of the stretch."""
        lanes = new_lanes(by_series.shape[1])
        lanes.reshape(-1, WIDTH)[:, : len(self.series)] = by_series[self.series].T
        return lanes

    def write(self, lanes: Floats, by_series: Floats) -> None:
        """The reverse, for as many columns as the table has."""
        table = by_series.reshape(len(by_series), -1)
        table[self.series] = lanes.reshape(-1, WIDTH)[: table.shape[1], : len(self.series)].T

    def times(self, coefficients: Floats) -> Floats:
        by_row = new_lanes(self.matrix.rows)
        multiply(self.matrix, coefficients, by_row=by_row)
        return by_row

    def transposed_times(self, by_row: Floats, columns: int) -> Floats:
        by_column = new_lanes(columns)
        multiply_transposed(self.matrix, by_row, by_column=by_column)
        return by_column


def batches(shared: Shared, stretch: Stretch, memory: int | None = None) -> Iterator[Batch]:
    """Of at most the last `memory` rows of each series. Those with like rows go together."""
    skipped = np.maximum(stretch.counts - (memory or stretch.counts), 0)
    counts, firsts, begins = stretch.counts - skipped, stretch.firsts + skipped, offsets_of(stretch.counts)[:-1]
    order, mark_offsets = np.lexsort((firsts, firsts + counts)), offsets_of(stretch.mark_counts)
    for start in range(0, len(order), WIDTH):
        series = order[start : start + WIDTH]
        first = int(firsts[series].min())
        size, rows = int((firsts + counts)[series].max()) - first, firsts[series] - first
        place = begins[series] + skipped[series], counts[series], rows
        regressors = new_lanes(len(stretch.continuous) * (size + 1)).reshape(-1, (size + 1) * WIDTH)
        for lanes, (values, encodings) in zip(regressors, stretch.continuous, strict=True):
            raw, limits = aligned_zeros(size + 1), np.zeros(5 * WIDTH)
            _load_regressor(values, encodings[series], *place, lanes=lanes, raw=raw, limits=limits)

        cells = columns = rows[:0]
        if len(stretch.mark_steps):
            marks = ranges(mark_offsets[series], stretch.mark_counts[series])
            owners = np.arange(len(series)).repeat(stretch.mark_counts[series])
            steps = stretch.mark_steps[marks] - skipped[series][owners]
            cells, columns = (rows[owners] + steps) * WIDTH + owners, stretch.mark_columns[marks] * WIDTH + owners
            cells, columns = cells[steps >= 0], columns[steps >= 0]
        yield Batch(series, *place, Matrix(size, first, *shared[:6], regressors, cells, columns))


def estimate(
    shared: Shared, stretch: Stretch, values: Floats, lacks_rows: Mask, priors: Priors, named: int
) -> Estimates:
    """`values` are 0 or more, or NaN. `named` is the number of columns with names."""
    count, n_continuous, columns = len(stretch.counts), len(stretch.continuous), len(shared.families)
    found = Estimates.blank(count, columns, named, n_continuous)
    limits = FIRST_VARIANCES[shared.families], CEILINGS[shared.families]
    by_column = (
        shared.families,
        shared.outside_level,
        shared.roughness,
        *limits,
        priors.is_pattern.astype(np.float64),
        shared.is_calendar.astype(np.float64),
        priors.seen_once,
        priors.trust_once,
    )
    for batch in batches(shared, stretch, shared.memory):
        matrix, y = batch.matrix, new_lanes(batch.matrix.rows)
        _load_values(values, batch.begins, batch.counts, batch.rows, shared.year, lanes=y)
        if len(shared.days_off) and lacks_rows[batch.series].any():
            _close_absent_days(y.reshape(-1, WIDTH), batch, shared.days_off - matrix.first, lacks_rows[batch.series])
        if shared.week:
            _hide_closing_days(y.reshape(-1, WIDTH), shared.week)
        knots = shared.knots[(shared.knots > matrix.first) & (shared.knots < matrix.first + matrix.rows)]
        knots = np.concatenate([[0], knots - matrix.first, [matrix.rows]])
        by_lane = batch.in_lanes(priors.means), batch.in_lanes(priors.variances)
        problem = Problem(y, knots, *by_column, *by_lane, priors.level_variance, priors.unit**2, shared.year)

        layout = _state_layout(columns, matrix.rows, len(knots) - 1, n_continuous)
        state = State(*map(new_lanes(layout[-1].stop // WIDTH).__getitem__, layout))
        solve(matrix, problem, state=state)
        results = (
            state.coefficients,
            state.information,
            state.posterior_variances,
            state.gradient,
            state.hessian,
            state.slopes,
            state.lasting,
            state.centre,
            state.tails,
        )
        for lanes, table in zip(results, found, strict=True):
            batch.write(lanes, table)
    return found


def combine(shared: Shared, stretch: Stretch, coefficients: Floats, picks: Ints) -> Floats:
    """The sum of the columns times their coefficients, for each row of the stretch. See `_picked`."""
    sums, picked = np.empty(stretch.counts.sum()), _picked(coefficients, picks)
    for batch in batches(shared, stretch):
        by_row = batch.times(batch.in_lanes(picked))
        _unload(by_row, batch.begins, batch.counts, batch.rows, values=sums)
    return sums


def average_by_column(shared: Shared, stretch: Stretch, coefficients: Floats, picks: Ints) -> Floats:
    """By series and column: the mean of `combine` over the column's rows. NaN where it has none."""
    averages, picked = np.empty((len(coefficients), len(picks))), _picked(coefficients, picks)
    for batch in batches(shared, stretch, shared.memory):
        is_own = new_lanes(batch.matrix.rows)
        is_own[ranges(batch.rows, batch.counts) * WIDTH + np.arange(len(batch.rows)).repeat(batch.counts)] = 1
        sums = batch.times(batch.in_lanes(picked)) * is_own
        totals, counts = (batch.transposed_times(each, len(picks)) for each in (sums, is_own))
        batch.write(totals / np.where(counts > 0, counts, np.nan), averages)
    return averages


def as_given(count: int) -> Records:
    """For so many series, an `ENCODING` that leaves the values as they are."""
    encodings = np.zeros(count, ENCODING)
    encodings["scale"], encodings["closed"] = 1, np.nan
    encodings["lowest"], encodings["highest"] = -np.inf, np.inf
    return encodings


def slope_columns(count: int) -> Ints:
    """Of so many continuous regressors."""
    return FIRST_REGRESSOR + SHAPES * np.arange(count)


def _picked(table: Floats, picks: Ints) -> np.ndarray:
    """These columns of a table, in single precision. A pick of -1 gives zeros."""
    picked = table.take(picks, axis=1).astype(np.float32)
    picked[:, picks < 0] = 0
    return picked


@lru_cache(maxsize=256)
def _state_layout(columns: int, rows: int, knots: int, n_continuous: int) -> list[slice]:
    """Where each field of a `State` lies in one array."""
    lengths = [columns] * 11 + [rows] * 2 + [knots] * 7 + [len(Family) + 1] * 4
    lengths += [n_continuous**2, n_continuous, n_continuous, 1, 1, 1]
    return [slice(*ends) for ends in pairwise((WIDTH * offsets_of(np.array(lengths))).tolist())]


def _close_absent_days(y: Floats, batch: Batch, days_off: Ints, lacks_rows: Mask) -> None:
    """A series that never had a row on a day off sold nothing on those days."""
    days_off = days_off[(days_off >= 0) & (days_off < len(y))]
    for lane in np.flatnonzero(lacks_rows):
        own = days_off[(days_off >= batch.rows[lane]) & (days_off < batch.rows[lane] + batch.counts[lane])]
        if len(own) >= FEWEST_CLOSURES and (y[own, lane] == MISSING).all():
            y[own, lane] = 0


def _hide_closing_days(y: Floats, week: int) -> None:
    """A shop that opens on its closing day for a holiday sells countless times the usual. That is no effect."""
    weeks = y[len(y) % week :].reshape(-1, week, WIDTH)
    sold, known = (np.add.reduce(flags, dtype=np.int16) for flags in (weeks > 0, weeks >= 0))
    shares = sold / np.maximum(known, FEWEST_VALUES)
    is_closing = (shares < shares.max(axis=0) - RARELY_OPEN) & (known >= FEWEST_VALUES)
    if is_closing.any():
        y[is_closing[(np.arange(len(y)) - len(y)) % week]] = MISSING


@kernel
def _load_values(values: Floats, begins: Ints, counts: Ints, rows: Ints, year: int, lanes: Floats) -> None:
    """Scale each series to a mean of 1. Zeros before its first sale count only if they came again a year later."""
    for place in range(len(lanes)):
        lanes[place] = MISSING
    for lane in range(len(begins)):
        y, first, total, known, largest = values[begins[lane] : begins[lane] + counts[lane]], 0, 0.0, 0, 0.0
        while first < len(y) and not y[first] > 0:
            first += 1
        while 0 < first <= len(y) - year and y[first - 1 + year] == 0:
            first -= 1
        for t in range(first, len(y)):
            total, known, largest = total + greatest(y[t], 0.0), known + (y[t] == y[t]), greatest(y[t], largest)
        if total > largest:  # One wild value must not make all the others look like zeros.
            total = least(total, MOST_OF_TOTAL * (total - largest))
        scale, own = known / total, lanes[rows[lane] * WIDTH + lane :]
        for t in range(first, len(y) if known >= FEWEST_VALUES and 0 < scale < np.inf else 0):
            own[np.uint64(t * WIDTH)] = least(greatest(y[t], 0.0) * scale, known) if y[t] == y[t] else MISSING


@kernel
def _load_regressor(
    values: Floats,
    encodings: Records,
    begins: Ints,
    counts: Ints,
    rows: Ints,
    lanes: Floats,
    raw: Floats,
    limits: Floats,
) -> None:
    """Standardise a regressor. A missing flag has no effect, and any other gap repeats the last value."""
    for lane, encoding in enumerate(encodings):
        x, own = values[begins[lane] : begins[lane] + counts[lane]], raw[rows[lane] * WIDTH + lane :]
        floor, is_flag, usual = 0.0 if encoding["in_logs"] else -np.inf, encoding["is_flag"], encoding["usual"]
        own[0] = last = encoding["before"]
        for t in range(len(x)):
            own[np.uint64((t + 1) * WIDTH)] = last = x[t] if floor < x[t] < np.inf else usual if is_flag else last
        limits[lane], limits[WIDTH + lane] = encoding["in_logs"], usual
        limits[2 * WIDTH + lane] = 1 / encoding["scale"]
        limits[3 * WIDTH + lane], limits[4 * WIDTH + lane] = encoding["lowest"], encoding["highest"]
    in_logs = get(limits, 0)
    for row in range(len(lanes) // WIDTH):
        value = in_logs * log(greatest(get(raw, row), 1e-300)) + (1 - in_logs) * get(raw, row)
        put(lanes, row, (least(greatest(value, get(limits, 3)), get(limits, 4)) - get(limits, 1)) * get(limits, 2))


@kernel
def _unload(lanes: Floats, begins: Ints, counts: Ints, rows: Ints, values: Floats) -> None:
    for lane in range(len(begins)):
        own, target = lanes[rows[lane] * WIDTH + lane :], values[begins[lane] : begins[lane] + counts[lane]]
        for t in range(len(target)):
            target[t] = own[np.uint64(t * WIDTH)]
