"""From terms and their sizes to a multiplier for each row."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.data.runs import copy
from fastes.effects.layout import Design
from fastes.jit.compiling import kernel, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least
from fastes.smoothing.decomposition import fill_gaps

SMALLEST_LOG, LARGEST_LOG = -7.0, 5.0  # Of all of a row's terms together.
HIDDEN = 0.15  # Under a smaller multiplier, a row says too little about the level.
REPEATED = 13  # The most periods of a season that stand in for the off-season after it.


@subroutine
def standardise(column: Floats, number: Record, x: Floats) -> None:
    """A column as the model sees it. A missing flag has no effect, and a missing number stays as it last was."""
    last, in_logs, is_flag = number["before"], number["in_logs"], number["is_flag"]
    for t in range(len(x)):
        known = (0.0 if in_logs else -np.inf) < column[t] < np.inf
        x[t] = last = column[t] if known else number["usual"] if is_flag else last
    for t in range(len(x) if in_logs else 0):
        x[t] = log(x[t])
    lowest, highest, usual, factor = number["lowest"], number["highest"], number["usual"], 1 / number["scale"]
    for t in range(len(x)):
        x[t] = (least(greatest(x[t], lowest), highest) - usual) * factor


@subroutine
def place_of(rows: Ints, first: int, last: int, row: int) -> int:
    """The first place from `first` to `last` that holds this row or a later one."""
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if rows[middle] < row else (first, middle)
    return first


@subroutine
def locate(term: Record, rows: Ints, series: Record, skipped: int) -> tuple[int, int, int]:
    """The places in `rows` at which a term applies to a series, and the row that is its step `skipped`."""
    origin = series["date"] if term["by_date"] else series["row"]
    first = place_of(rows, term["first"], term["last"], origin + skipped)
    return first, place_of(rows, first, term["last"], origin + series["end"] - series["begin"]), origin + skipped


@kernel
def find_multipliers(design: Design, sizes: Floats, years: Floats, multipliers: Floats, work: Floats) -> None:
    """A row on which a series is closed gets 0."""
    count = len(design.columns)
    for row in range(len(design.series)):
        series, own = design.series[row], sizes[row]
        out = multipliers[series["begin"] : series["end"]]
        x = work[: len(out)]
        for t in range(len(out)):
            out[t] = 0.0
        for k in range(count):
            standardise(design.columns[k, series["begin"] :], design.numbers[row, k], x)
            size = own[k]
            for t in range(len(out)):
                out[t] += size * x[t]
        for k in range(len(design.terms)):
            if own[count + k]:
                first, last, origin = locate(design.terms[k], design.rows, series, 0)
                for place in design.rows[first:last]:
                    out[np.uint64(place - origin)] += own[count + k]
        for t in range(len(out)):
            out[t] = exp(least(greatest(out[t], SMALLEST_LOG), LARGEST_LOG))
        index, slots = years[row], design.slots[series["date"] :]
        for t in range(len(out) if series["year"] else 0):
            out[t] *= index[np.uint64(slots[t])]
        for k in range(count):
            column, closed = design.columns[k, series["begin"] :], design.numbers[row, k]["closed"]
            for t in range(len(out) if closed == closed else 0):
                out[t] = 0.0 if column[t] == closed else out[t]


@subroutine
def is_out_of_season(index: Floats, slot: int, week: int) -> bool:
    """A season's first and last week count too: they come earlier or later each year, which is no change of level."""
    for step in week, -week:
        is_near = greatest(index[(slot + step) % len(index)], index[(slot + 2 * step) % len(index)]) <= HIDDEN
        if is_near and (index[slot] <= HIDDEN or index[(slot - 2 * step) % len(index)] > HIDDEN):
            return True  # But a brief season keeps all its rows.
    return False


@subroutine
def bridge_off_season(index: Floats, slots: Ints, series: Record, y: Floats) -> None:
    """Weeks become missing. Days repeat the end of the season, since so long a gap leaves no recent rows to test on."""
    week, period, hidden = series["year"] // 52, series["period"], 0
    for place in range(len(index) if week else 0):
        hidden += index[place] <= HIDDEN
    in_season = lag = 0
    for t in range(len(y) if hidden else 0):
        if not is_out_of_season(index, slots[t], week):
            in_season += 1
            continue
        if in_season >= period and week > 1:
            lag = least(in_season // period, REPEATED) * period
        y[t], in_season = y[t - lag] if lag else np.nan, 0


@kernel
def take_out(values: Floats, design: Design, years: Floats, fill: bool, multipliers: Floats, work: Floats) -> None:
    """Replace the multipliers by the values without them. Hidden rows become missing, unless first or to be filled."""
    for row, own in enumerate(design.series):
        y, out, shift = values[own["begin"] : own["end"]], multipliers[own["begin"] : own["end"]], own["shift"]
        for t in range(len(y)):
            out[t] = (y[t] - shift * (out[t] - 1)) / out[t] if out[t] > HIDDEN else np.nan
        bridge_off_season(years[row], design.slots[own["date"] :], own, out)
        known = 0
        for t in range(len(y)):
            known += out[t] == out[t]
        if not known:
            copy(y, out)
        elif fill or out[0] != out[0]:
            fill_gaps(out, own["period"], work)
            copy(work[: len(y) if fill else 1], out)


@kernel
def average_over_terms(
    terms: Records, rows: Ints, firsts: Ints, lasts: Ints, sizes: Floats, averages: Floats, sums: Floats
) -> None:
    """For each series and term of the date, the mean sum of `sizes` on its rows from date `firsts` to `lasts`."""
    for series in range(len(sizes)):
        origin, end = firsts[series], lasts[series]
        for t in range(end - origin):
            sums[t] = 0.0
        for k in range(len(terms)):
            first = place_of(rows, terms[k]["first"], terms[k]["last"], origin)
            for row in rows[first : place_of(rows, first, terms[k]["last"], end)]:
                sums[row - origin] += sizes[series, k]
        for k in range(len(terms)):
            first = place_of(rows, terms[k]["first"], terms[k]["last"], origin)
            own, total = rows[first : place_of(rows, first, terms[k]["last"], end)], 0.0
            for row in own:
                total += sums[row - origin]
            averages[series, k] = total / greatest(len(own), 1)
