"""What is odd in a history, and how surely."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from samples import wavy

from fastes.results import anomalies


@njit
def _find(y, period, departures, certainties, workspace):
    anomalies.find_anomalies(y, period, departures, certainties, workspace)


def find(y, period=1):
    """The departures and the certainties."""
    y, found, workspace = np.array(y, float), np.empty((2, len(y))), anomalies.make_workspace(len(y))
    workspace[:] = np.nan  # It is reused, so nothing in it may count.
    _find(y, period, *found, workspace)
    return found


def plain_departures(y):
    """Without a season: how far each value lies outside its like rows, and outside every window that holds it."""
    run = min(max(len(y) // 12, 1), 4)
    windows, lag, found = sliding_window_view(y, run + 1), run + 1, []
    for t, value in enumerate(y):
        own = windows[max(t - run, 0) : t + 1]
        like = y[
            [t - lag if t >= lag else t + 2 * lag, t + lag if t + lag < len(y) - run * (t >= 2 * lag) else t - 2 * lag]
        ]
        high, low = max(own.min(axis=1).max(), like.max()), min(own.max(axis=1).min(), like.min())
        found.append(max(value - high, 0) - max(low - value, 0))
    return found


@given(st.lists(st.integers(-20, 20), min_size=6, max_size=80))
def test_departures_match_the_oracle(y):
    assert_allclose(find(y)[0], plain_departures(np.array(y, float)))


@pytest.mark.parametrize("rows", [[0], [40], [40, 41, 42], [99], [97, 98, 99]], ids=str)
@pytest.mark.parametrize(("factor", "period"), [(0, 1), (8, 1), (0.2, 7), (1000, 7)])
def test_a_short_run_far_out_is_certain_and_nothing_else_is(rows, factor, period):
    y = wavy(100, period)
    y[rows] *= factor
    y[20] = np.nan
    certainties = find(y, period)[1]
    assert_array_equal(np.flatnonzero(certainties > anomalies.ODD), rows)


@pytest.mark.parametrize(
    "y",
    [
        1.2 ** np.arange(30),
        np.r_[wavy(50, 1), 5 * wavy(50, 1)],
        wavy(100, 1) * np.where(np.random.default_rng(0).random(100) < 0.1, 4, 1),
        np.r_[np.zeros(30), 7, np.zeros(30)],
        (np.random.default_rng(0).random(150) < 0.15) * np.random.default_rng(1).lognormal(2, 0.9, 150),
    ],
    ids=["growth", "step", "promotions", "one sale", "lumps"],
)
def test_what_has_a_precedent_or_lasts_is_not_odd(y):
    assert find(y)[1].max() < anomalies.ODD


def test_the_certainty_rises_gradually():
    y = wavy(60, 12)
    certainties = [find(np.r_[y[:-1], y[-1] + rise], 12)[1, -1] for rise in np.linspace(0, 40, 200)]
    assert certainties[0] == 0 and certainties[-1] == 1
    assert np.abs(np.diff(certainties)).max() < 0.05
