import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose

from fastes.jit.lanes import TILE_COLUMNS, TILE_ROWS, WIDTH, add_tile


@njit
def add_at(left, right, count, total, row, column):
    add_tile(left.ravel()[row:], right.ravel()[column:], count, total[row, column:], total.shape[1])


@pytest.mark.parametrize("count", [0, 1, 7, 128])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (0, 1), (WIDTH - TILE_ROWS, WIDTH - TILE_COLUMNS)])
def test_a_tile_adds_its_part_of_the_product_and_touches_nothing_else(count, row, column):
    random = np.random.default_rng(count)
    left, right = random.normal(size=(2, 130, WIDTH))
    total = random.normal(size=(WIDTH + 1, WIDTH + 3))  # An odd stride, so that no row is aligned.
    expected, tile = total.copy(), np.s_[row : row + TILE_ROWS, column : column + TILE_COLUMNS]
    expected[tile] += (left[:count].T @ right[:count])[tile]
    add_at(left, right, count, total, row, column)
    assert_allclose(total, expected, rtol=0, atol=1e-12)
