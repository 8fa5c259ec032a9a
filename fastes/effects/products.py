"""Products with the design matrix, for a batch of series that lie side by side in lanes.

Every array is flat, with WIDTH values to a row or a column. The matrix has three parts: entries that follow from the
date and so serve all lanes; the regressors, each of which makes SHAPES columns; and marks on single series' rows.
A row or a column that a series lacks adds exact zeros to its sums, so its neighbours change none of its bits.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Real
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, broadcast_single, fma, greatest, least, load, store

SLOPE, AFTER, VEE, HIGH, LOW = range(5)  # A regressor x enters as x, the x before, |x|, and its excess over 1 and -1.
SHAPES = 5
LOADING, FIRST_REGRESSOR = 0, 1  # The first column has no entries: it scales a pool's pattern.


class Matrix(NamedTuple):
    rows: int
    first: int  # The row of the timeline that is row 0 here.
    spans: Ints  # By block: the first row of the timeline that it covers, and the row after the last.
    offsets: Ints  # Of each block's entries.
    columns: Ints  # By entry, times WIDTH.
    values: Floats
    splits: Ints  # For each row that lies in two months: that row of the timeline, and the two columns.
    shares: Floats  # Of such a row's days, in the first month.
    regressors: Floats  # By regressor, a row before the first and then all rows, standardised.
    marked_cells: Ints  # Each mark's place among the rows and lanes,
    marked_columns: Ints  # and among the columns and lanes.


@inlined
def get(array: Floats, place: int) -> Real:
    return load(array, place * WIDTH)


@inlined
def put(array: Floats, place: int, value: Real) -> None:
    store(array, place * WIDTH, value)


@inlined
def add(array: Floats, place: int, value: Real) -> None:
    store(array, place * WIDTH, load(array, place * WIDTH) + value)


@inlined
def bend(x: Real, coefficients: Floats, column: int) -> Real:
    """What a regressor adds to its straight line."""
    below = greatest(-1 - x, 0) * get(coefficients, column + LOW)
    outer = fma(greatest(x - 1, 0), get(coefficients, column + HIGH), below)
    return fma(abs(x), get(coefficients, column + VEE), outer)


@subroutine
def times(matrix: Matrix, coefficients: Floats, by_row: Floats) -> None:
    """by_row = X coefficients"""
    for row in range(matrix.rows):
        put(by_row, row, broadcast_single(0.0))
    for block in range(len(matrix.spans)):
        begin, end = matrix.spans[block, 0] - matrix.first, least(matrix.spans[block, 1] - matrix.first, matrix.rows)
        if end > 0 and begin < end:
            total = broadcast_single(0.0)
            for entry in range(np.uint64(matrix.offsets[block]), np.uint64(matrix.offsets[block + 1])):
                total = fma(load(coefficients, matrix.columns[entry]), matrix.values[entry], total)
            for row in range(greatest(begin, 0), end):
                add(by_row, row, total)
    for regressor in range(len(matrix.regressors)):
        column, values = FIRST_REGRESSOR + SHAPES * regressor, matrix.regressors[regressor]
        for row in range(matrix.rows):
            x, before = get(values, row + 1), get(values, row)
            total = fma(before, get(coefficients, column + AFTER), get(by_row, row))
            put(by_row, row, fma(x, get(coefficients, column + SLOPE), total) + bend(x, coefficients, column))
    for mark in range(len(matrix.marked_cells)):
        by_row[np.uint64(matrix.marked_cells[mark])] += coefficients[np.uint64(matrix.marked_columns[mark])]


@subroutine
def mix_months(matrix: Matrix, coefficients: Floats, by_row: Floats) -> None:
    """A week sells the mean of its days, not their geometric mean. That matters if one month sells nothing."""
    for split, share in enumerate(matrix.shares):
        row = matrix.splits[split, 0] - matrix.first
        if 0 <= row < matrix.rows:
            gap = get(coefficients, matrix.splits[split, 1]) - get(coefficients, matrix.splits[split, 2])
            add(by_row, row, log(fma(share, exp(gap) - 1, 1)) - share * gap)


@subroutine
def transposed_times(matrix: Matrix, by_row: Floats, squared: bool, by_column: Floats) -> None:
    """by_column = X' by_row, or the same with the square of each entry of X."""
    for column in range(len(by_column) // WIDTH):
        put(by_column, column, broadcast_single(0.0))
    for block in range(len(matrix.spans)):
        begin, end = matrix.spans[block, 0] - matrix.first, least(matrix.spans[block, 1] - matrix.first, matrix.rows)
        if end > 0 and begin < end:
            total = broadcast_single(0.0)
            for row in range(greatest(begin, 0), end):
                total += get(by_row, row)
            for entry in range(np.uint64(matrix.offsets[block]), np.uint64(matrix.offsets[block + 1])):
                place, value = matrix.columns[entry], matrix.values[entry]
                store(by_column, place, fma(total, value * value if squared else value, load(by_column, place)))
    for regressor in range(len(matrix.regressors)):
        column, values = FIRST_REGRESSOR + SHAPES * regressor, matrix.regressors[regressor]
        slope = after = vee = high = low = broadcast_single(0.0)
        for row in range(matrix.rows):
            x, before, weight = get(values, row + 1), get(values, row), get(by_row, row)
            size, above, below = abs(x), greatest(x - 1, 0), greatest(-1 - x, 0)
            if squared:
                x, before, size, above, below = x * x, before * before, x * x, above * above, below * below
            slope, after, vee = fma(x, weight, slope), fma(before, weight, after), fma(size, weight, vee)
            high, low = fma(above, weight, high), fma(below, weight, low)
        put(by_column, column + SLOPE, slope)
        put(by_column, column + AFTER, after)
        put(by_column, column + VEE, vee)
        put(by_column, column + HIGH, high)
        put(by_column, column + LOW, low)
    for mark in range(len(matrix.marked_cells)):
        by_column[np.uint64(matrix.marked_columns[mark])] += by_row[np.uint64(matrix.marked_cells[mark])]


@kernel
def multiply(matrix: Matrix, coefficients: Floats, by_row: Floats) -> None:
    times(matrix, coefficients, by_row)
    mix_months(matrix, coefficients, by_row)


@kernel
def multiply_transposed(matrix: Matrix, by_row: Floats, by_column: Floats) -> None:
    transposed_times(matrix, by_row, False, by_column)
