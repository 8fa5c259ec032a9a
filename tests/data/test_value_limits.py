"""Which histories have a floor at zero, and which are whole numbers."""

import numpy as np
from samples import table

from fastes.data.panel import as_panel


def test_a_few_small_returns_leave_the_floor_and_real_negatives_lift_it():
    steady = [20.0] * 30
    floored = [steady, [0, 0, 0], [*steady, -3, np.nan, *steady, -1, -1, 5], [*steady, -2]]
    signed = [[-1], [*steady, -20, 5], [*steady, -1, -1, -1, 5], [*steady, -1, np.nan, -1], np.linspace(50, -1, 24)]
    signed.append([-0.1, 20, 20] * 10)
    assert as_panel(table(floored + signed)).floors_at_zero().tolist() == [True] * 4 + [False] * 6


def test_whole_numbers_may_be_missing_or_negative():
    panel = as_panel(table([[1, np.nan, -3], [1, 2, 2.5], [-0.5, 1], [1e18, 0]]))
    assert panel.whole_numbers().tolist() == [True, False, False, True]
