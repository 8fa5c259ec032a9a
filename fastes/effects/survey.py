"""What each series' history shows of a column, from which `regressors` decides how it enters."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.jit.compiling import kernel
from fastes.jit.lanes import greatest, least

CLOSED_SALES = 5.0  # Sales that must have been missed under a value before it means closed.
SURVEY = np.dtype(
    [
        ("known", "f8"),  # The rows with a value in both the series and the column. Only those count below.
        ("missing", "f8"),  # Those with a value in the series alone.
        ("mean", "f8"),
        ("variance", "f8"),
        ("lowest", "f8"),
        ("highest", "f8"),
        ("first", "f8"),
        ("zeros", "f8"),  # The rows on which the column is 0,
        ("ones", "f8"),
        ("sales", "f8"),  # those on which the series is not,
        ("sales_at_zero", "f8"),  # and those on which both hold.
    ]
)


@kernel
def survey_column(values: Floats, column: Floats, offsets: Ints, surveys: Records) -> None:
    for series in range(len(surveys)):
        y, x = values[offsets[series] : offsets[series + 1]], column[offsets[series] :]
        known = missing = zeros = ones = sales = sales_at_zero = 0
        total = squares = 0.0
        first, last, lowest, highest = np.nan, np.nan, np.inf, -np.inf
        for t in range(len(y)):
            if y[t] == y[t] and abs(x[t]) < np.inf:
                first, last = first if known else x[t], x[t]
                total, squares = total + (last - first), squares + (last - first) * (last - first)
                lowest, highest = least(last, lowest), greatest(last, highest)
                known, zeros, ones = known + 1, zeros + (last == 0), ones + (last == 1)
                sales, sales_at_zero = sales + (y[t] != 0), sales_at_zero + ((y[t] != 0) & (last == 0))
            else:
                missing += y[t] == y[t]
        found, excess = surveys[series], total / greatest(known, 1)
        found["known"], found["missing"], found["zeros"], found["ones"] = known, missing, zeros, ones
        found["mean"], found["variance"] = first + excess, greatest(squares / greatest(known, 1) - excess * excess, 0.0)
        found["lowest"], found["highest"], found["first"] = lowest, highest, first
        found["sales"], found["sales_at_zero"] = sales, sales_at_zero


@kernel
def find_medians(
    values: Floats, column: Floats, offsets: Ints, surveys: Records, medians: Floats, bins: Floats
) -> None:
    """To within one of the `bins` into which the range is cut. Each holds a count and a value that fell in it."""
    for series in range(len(surveys)):
        y, x, seen = values[offsets[series] : offsets[series + 1]], column[offsets[series] :], surveys[series]
        medians[series], lowest, width = seen["mean"], seen["lowest"], seen["highest"] - seen["lowest"]
        if not 0 < width < np.inf or seen["zeros"] + seen["ones"] == seen["known"]:
            continue
        for place in range(len(bins)):
            bins[place, 0] = 0
        for t in range(len(y)):
            if y[t] == y[t] and abs(x[t]) < np.inf:
                place = int((x[t] - lowest) / width * (len(bins) - 1))
                bins[place, 0], bins[place, 1] = bins[place, 0] + 1, x[t]
        place, count = 0, bins[0, 0]
        while 2 * count < seen["known"]:
            place, count = place + 1, count + bins[place + 1, 0]
        medians[series] = bins[place, 1]


@kernel
def find_yearly(column: Floats, offsets: Ints, years: Ints, is_yearly: Mask) -> None:
    """Whether a column has changed in the same way every year, and so cannot be told from the season."""
    for series, year in enumerate(years):
        x, t, changes = column[offsets[series] : offsets[series + 1]], year + 1, 0
        while year > 1 and t < len(x) and x[t] == x[t - year]:
            t, changes = t + 1, changes + (x[t] != x[t - 1])
        is_yearly[series] = t == len(x) and changes > 0


@kernel
def count_categories(codes: Floats, offsets: Ints, counts: Ints) -> None:
    """By series and code. The last place counts the rows that have none."""
    for series in range(len(counts)):
        for code in codes[offsets[series] : offsets[series + 1]]:
            counts[series, int(code) if code == code else counts.shape[1] - 1] += 1
