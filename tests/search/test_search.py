"""What `grid_search` does around the scores: ranking, panels, pools, refinement and bad input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes
from fastes.base import parallel

SETS = ["trend", "seasonal", "alpha", "beta", "gamma", "phi"]
SMALL = {"period": 4, "alpha": [0.1, 0.4, 0.7], "beta": [0, 0.1], "gamma": [0.1, 0.3], "phi": [0.9, 1]}


@pytest.fixture
def tiny_tasks(monkeypatch):
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 1e4)
    monkeypatch.setattr(parallel, "SHORT_JOB", 0)


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from(["mae", "rmse", "smape"]))
def test_dropping_hopeless_blocks_never_changes_the_leaders(seed, top, metric):
    y = wavy(40, seed=seed).round(-(seed % 2))
    every = fastes.grid_search(y, 4, period=4, metric=metric, top=None).leaderboard
    assert_frame_equal(fastes.grid_search(y, 4, period=4, metric=metric, top=top).leaderboard, every.head(top))


def test_ties_rank_in_grid_order():
    board = fastes.grid_search(
        np.full(30, 5.0), 3, trend="add", alpha=np.linspace(1, 0, 99), beta=[0.5, 0.1], phi=1, top=3
    )
    assert board.leaderboard[["alpha", "beta"]].to_numpy().tolist() == [
        [1, 0.5],
        [1, 0.1],
        [np.linspace(1, 0, 99)[1], 0.5],
    ]


@pytest.mark.parametrize("options", [{}, {"pool": True}, {"refine": 1}, {"top": None, **SMALL}, {"train_size": 12}])
def test_results_do_not_depend_on_workers(tiny_tasks, options):
    data, options = table([wavy(30 + 7 * k, seed=k) for k in range(6)]), {"period": 4, **options}
    one, two = (fastes.grid_search(data, 4, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    assert_frame_equal(one.leaderboard, two.leaderboard, check_exact=True)


def test_a_series_scores_alike_alone_and_in_a_panel(tiny_tasks):
    series = [wavy(50), wavy(19, seed=1) - 100, wavy(9, seed=2), wavy(33, seed=3)]
    together = fastes.grid_search(table(series), 4, period=4)
    assert list(together.best.windows) == [5, 2, 1, 5]
    for k, y in enumerate(series):
        own = together.leaderboard[together.leaderboard.unique_id == k].drop(columns="unique_id").reset_index(drop=True)
        assert_frame_equal(own, fastes.grid_search(y, 4, period=4).leaderboard, check_exact=True)
    assert "mul" not in set(together.leaderboard.query("unique_id == 1").seasonal)
    assert set(together.leaderboard.query("unique_id == 2").seasonal) == {"none"}


def test_a_table_of_sets_scores_as_the_axes_do():
    crossed = fastes.grid_search(wavy(), 4, top=None, **SMALL).leaderboard
    sets = pd.MultiIndex.from_product([SMALL[name] for name in SETS[2:]], names=SETS[2:]).to_frame(index=False)
    assert_frame_equal(fastes.grid_search(wavy(), 4, period=4, grid=sets, top=None).leaderboard, crossed)
    assert_frame_equal(
        fastes.grid_search(wavy(), 4, period=4, grid=crossed.head(30), top=30).leaderboard, crossed.head(30)
    )
    assert list(fastes.grid_search(wavy(), 4, grid={"alpha": [0.2, 0.3]}).leaderboard.trend) == ["none", "none"]


def test_a_pool_ranks_by_the_mean_scaled_score():
    data = table([wavy(seed=k) * 10**k for k in range(4)] + [np.ones(60)]).assign(shop=lambda t: t.unique_id % 2)
    each = fastes.grid_search(data[data.unique_id < 4], 4, metric="mase", top=None, **SMALL).leaderboard
    expected = each.groupby([each.unique_id % 2, *SETS], dropna=False).score.mean()
    search = fastes.grid_search(data, 4, pool="shop", **SMALL)
    for shop in 0, 1:
        assert_allclose(search.leaderboard.query("shop == @shop").score, expected[shop].sort_values().head(10))
    assert search.best.groupby(search.best.unique_id % 2).alpha.nunique().eq(1).all()
    assert_allclose(search.window_scores.groupby(["shop", "rank"]).score.mean(), search.leaderboard.score)
    assert_allclose(search.forecast().table.query("unique_id == 4").forecast, 1)
    everyone = fastes.grid_search(data, 4, pool=True, **SMALL).leaderboard
    assert_allclose(everyone.score[0], each.groupby(SETS, dropna=False).score.mean().min())


def test_refinement_finds_better_distinct_sets_with_true_scores():
    coarse, fine = (fastes.grid_search(wavy(), 4, refine=rounds, **SMALL).leaderboard for rounds in (0, 3))
    assert fine.score[0] < coarse.score[0]
    assert len(fine) == 10
    assert not fine.duplicated(SETS).any()
    assert fine.alpha.between(0.1, 0.7).all()
    assert_allclose(fastes.grid_search(wavy(), 4, period=4, grid=fine).leaderboard.score, fine.score)


def test_ranges_cover_sets_that_were_not_kept():
    every = fastes.grid_search(wavy(), 4, period=4, top=None).leaderboard
    near = every[every.score <= 1.1 * every.score[0]][SETS[2:]]
    ranges = fastes.grid_search(wavy(), 4, period=4, top=1).ranges(0.1)
    assert_allclose(ranges[["low", "high"]], np.c_[near.min(), near.max()])


def test_diverging_sets_rank_last():
    settings = {"trend": "add", "seasonal": "add", "alpha": [1, 0.2], "beta": [1, 0.1], "gamma": [1, 0.1], "phi": 1}
    for length in 600, 30_000:
        board = fastes.grid_search(wavy(length, 12), 12, period=12, **settings).leaderboard
        assert list(board.status.iloc[[0, -1]]) == ["ok", "diverged"]


def test_forecasts_have_dates_and_average_the_top_sets():
    data = pd.Series(wavy(48, 12), pd.date_range("2020-01-31", periods=48, freq="ME"))
    search = fastes.grid_search(data, 6)
    result = search.forecast(top=2, level=90)
    assert list(result.table) == ["ds", "forecast", "forecast-lo-90", "forecast-hi-90"]
    assert list(result.table.ds) == list(pd.date_range("2024-01-31", periods=6, freq="ME"))
    singles = [
        fastes.grid_search(data, 6, grid=search.leaderboard[k : k + 1]).forecast().table.forecast for k in (0, 1)
    ]
    assert_allclose(result.table.forecast, np.mean(singles, axis=0))


def test_a_hopeless_series_keeps_a_row_and_spares_the_rest():
    data = table({"good": wavy(), "short": [1.0, 2.0], "void": np.full(60, np.nan)})
    with pytest.warns(fastes.SeriesWarning, match="2 of 3 series") as caught:
        search = fastes.grid_search(data, 4, **SMALL)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert list(search.best.status) == ["ok", "failed", "failed"]
    assert "needs 6" in search.best.reason[1]
    assert list(search.leaderboard.status[-3:]) == ["ok", "failed", "failed"]
    assert search.best.score[0] == fastes.grid_search(wavy(), 4, **SMALL).best.score[0]
    assert set(search.window_scores.unique_id) == set(search.ranges().unique_id) == {"good"}


def test_results_print_with_the_naive_score_and_escape_ids():
    assert "the naive forecast scores" in repr(fastes.grid_search(wavy(), 4, **SMALL))
    page = fastes.grid_search(table({"<b>": wavy(), "c": wavy()}), 4, **SMALL)._repr_html_()
    assert "&lt;b&gt;" in page
    assert "naive_score" in page


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (wavy(), {"alpha": 1.2}, "between 0 and 1"),
        (wavy(), {"phi": [np.nan]}, "between 0 and 1"),
        (wavy(), {"alpha": []}, "empty"),
        (wavy(), {"horizon": 0}, "horizon must be a whole number from 1"),
        (wavy(), {"windows": 20}, "has 60 points, but needs 82"),
        (wavy(), {"seasonal": "add"}, "Pass period="),
        (wavy(), {"seasonal": "add", "period": 30}, "needs 64"),
        (wavy(), {"seasonal": "add", "period": 4, "train_size": 5}, "train_size of at least 8"),
        (wavy(), {"trend": "linear"}, "trend must be"),
        (wavy(), {"metric": "r2"}, "'mae'"),
        (wavy(), {"n_jobs": 0}, "n_jobs"),
        (wavy(), {"grid": {"alpha": [0.1], "gama": [0.1]}}, "'gama'"),
        (wavy(), {"initial": {"level": 1}, "trend": "add"}, 'no "trend"'),
        (wavy(), {"initial": {"level": 1, "season": [1, 1]}}, '"add" or "mul"'),
        (
            wavy(),
            {"trend": "add", **dict.fromkeys(["alpha", "beta", "phi"], np.linspace(0, 1, 2000))},
            "8,000,000,000 sets",
        ),
        (np.r_[wavy(), 0], {"seasonal": "mul", "period": 4}, "is 0.0 at 60.*positive"),
        (np.r_[wavy(), 0], {"metric": "mape"}, 'is 0 at 60.*metric="mae"'),
        (np.ones(30), {"metric": "mase"}, 'no scale.*metric="mae"'),
    ],
)
def test_bad_requests_are_explained(y, options, message):
    with pytest.raises(ValueError, match=message):
        fastes.grid_search(y, **{"horizon": 4, **options})


def test_a_pool_keeps_its_season_and_short_series_go_without():
    data = table({"a": wavy(), "b": wavy(seed=1), "new": [5.0, 6, 5, 6, 5, 6], "zero": np.zeros(60)})
    search = fastes.grid_search(data, 2, pool=True, initial="simple", **SMALL)
    alone = fastes.grid_search(data[:120], 2, pool=True, initial="simple", **SMALL)
    assert_frame_equal(search.leaderboard, alone.leaderboard)
    assert (search.best.seasonal[0] != "none", search.best.seasonal[2], search.best.status[2]) == (
        True,
        "none",
        "fallback",
    )
    assert_allclose(search.forecast().table.forecast[-4:], [5.5, 5.5, 0, 0], rtol=0.7)


def test_a_single_point_fails_alone():
    with pytest.warns(fastes.SeriesWarning, match="has 1 point, but"):
        assert list(fastes.grid_search(table([wavy(), [1.0]]), 4).best.status) == ["ok", "failed"]


def test_editing_the_winners_changes_nothing_else():
    edited, untouched = (fastes.grid_search(table([wavy(40), wavy(50)]), 4, period=4) for _ in range(2))
    edited.best.loc[:, edited.best.select_dtypes("number").columns] = 0
    for name in "leaderboard", "window_scores":
        assert_frame_equal(getattr(edited, name), getattr(untouched, name))
    assert_frame_equal(edited.forecast().table, untouched.forecast().table)
