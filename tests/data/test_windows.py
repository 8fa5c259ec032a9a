"""Where backtest windows lie, and what a request for too many of them costs."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import table, wavy

import fastes
from fastes.base import checks
from fastes.data.panel import as_panel
from fastes.data.windows import Windows

HUGE = 200_000_000


def search(data, **options):
    return fastes.grid_search(data, 3, trend=None, alpha=0.5, **options).best["windows"].tolist()


def backtest(data, **options):
    return (fastes.backtest(data, 3, ["naive"], **options).groupby("unique_id").size() // 3).tolist()


@pytest.fixture(params=[search, backtest])
def windows_used(request):
    """Runs a verb, which may take only a little memory, and gives each series' number of windows."""
    request.param(table([wavy(30), wavy(30)]))  # Compiling takes memory too.
    tracemalloc.start()
    yield request.param
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), *[st.integers(1, 8)] * 4, st.integers(0, 8))
def test_origins_are_the_steps_back_that_leave_enough_to_train_on(lengths, horizon, count, step, least, train_size):
    panel = as_panel(table([np.ones(length) for length in lengths]))
    every = [[length - horizon - step * back for back in reversed(range(count))] for length in lengths]
    expected = [[origin if origin >= max(least, train_size) else 0 for origin in row] for row in every]
    assert Windows(horizon, count, step, train_size, True).origins(panel, least).tolist() == expected


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        ({"windows": HUGE}, r"60000000\d"),
        ({"windows": 10**9, "step": 10**9}, r"99999999900000000\d"),
        ({"windows": 2, "step": HUGE}, r"20000000\d"),
        ({"train_size": HUGE}, "200000003"),
    ],
)
def test_windows_that_no_series_has_room_for_are_refused_with_the_length_needed(windows_used, options, needed):
    with pytest.raises(ValueError, match=f"has 30 points, but needs {needed}:"):
        windows_used(table([wavy(30)]), **options)


@pytest.mark.parametrize(("options", "used"), [({"step": HUGE}, 1), ({"period": HUGE}, 5)])
def test_a_huge_step_or_period_costs_nothing(windows_used, options, used):
    assert windows_used(table([wavy(30), wavy(40)]), **options) == [used, used]


def test_a_huge_top_keeps_every_set():
    assert len(fastes.grid_search(wavy(30), 3, trend=None, alpha=[0.2, 0.5], top=HUGE).leaderboard) == 2


def test_one_long_series_does_not_size_the_windows_of_many_short_ones(windows_used):
    data = table([wavy(8)] * 2000 + [wavy(30_000)])
    with pytest.raises(ValueError, match=r"windows=9000: 17,996,000 of their windows .* limit is 10,000,000"):
        windows_used(data, windows=9000)
    assert windows_used(data, windows=20) == [2] * 2000 + [20]


def test_windows_that_fit_are_refused_past_the_limit_of_any_table(windows_used, monkeypatch):
    monkeypatch.setattr(checks, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="would hold 1,200 numbers; the limit is 1,000"):
        windows_used(table([wavy(60), wavy(60)]), windows=50, step=1)


def test_sliding_windows_are_refused_if_their_seasons_are_too_many_to_hold():
    with pytest.raises(ValueError, match="initial states would hold 2,000,000,000 numbers"):
        search(wavy(150_000), period=20_000, train_size=40_000, windows=100_000, step=1)
