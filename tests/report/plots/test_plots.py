"""Plots hold the numbers of the results they draw, whatever the dates and names."""

import io
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

import fastes
from fastes.report.plots.search_plots import HeatmapAxis, ScoreScale

AIR = fastes.datasets.air_passengers()
ODD = r"_$5 \bad{ to $9"
AXES = {"alpha": [0.1, 0.5, 0.9], "beta": [0.0, 0.2], "phi": [0.9, 1.0]}


def search(data, **options):
    return fastes.grid_search(data, 4, **{"trend": "add", "seasonal": None, "windows": 3, **AXES, **options})


def naive(data, horizon=4, **options):
    return fastes.forecast(data, horizon, method="naive", **options)


PLOTS = {
    "series": fastes.plot_series,
    "seasonal": lambda data, **options: fastes.plot_seasonal(data, period=12, **options),
    "subseries": lambda data, **options: fastes.plot_subseries(data, period=12, **options),
    "forecast": lambda data, **options: naive(fastes.split(data, 4)[0]).plot(data, **options),
    "components": lambda data, **options: fastes.ses(data).plot(**options),
    "decomposition": lambda data, **options: fastes.plot_components(fastes.decompose(data, period=12), **options),
    "residuals": lambda data, **options: fastes.plot_residuals(naive(data), **options),
    "backtest": lambda data, **options: fastes.plot_backtest(fastes.backtest(data, 4, ["naive"]), **options),
    "parallel": lambda data, **options: search(data).plot(**options),
    "heatmap": lambda data, **options: search(data).plot("heatmap", **options),
    "windows": lambda data, **options: search(data).plot("windows", **options),
}


@pytest.fixture(autouse=True)
def no_window(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.delattr(plt, "show")
    yield
    plt.close("all")


@pytest.fixture
def shop():
    return fastes.datasets.skus(8, 60).astype({"unique_id": str})


def texts(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return [text.get_text() for text in figure.findobj(Text)]


def drawn(axes, label):
    return next(line for line in axes.lines if line.get_label() == label).get_ydata()


def titles(figure):
    return [axes.get_title("left") for axes in figure.axes]


@pytest.mark.parametrize("name", PLOTS)
def test_a_series_is_picked_by_id_and_named_as_typed(name, shop):
    shop["unique_id"] = shop.unique_id.replace("sku_7", ODD)
    shop.loc[shop.index % 60 == 20, "y"] = np.nan
    before = shop.copy()
    assert any(ODD in text for text in texts(PLOTS[name](shop, series=ODD)))
    assert shop.equals(before)


@pytest.mark.parametrize("name", ["seasonal", "forecast", "decomposition", "residuals", "backtest", "windows"])
@pytest.mark.parametrize(
    "index",
    [
        pd.period_range("2001-03", periods=48, freq="M"),
        pd.date_range("2024-10-26", periods=48, freq="h", tz="Europe/Paris"),
        pd.RangeIndex(1950, 1998),
    ],
    ids=["periods", "zone", "integers"],
)
def test_every_kind_of_time_is_drawn(name, index):
    figure = PLOTS[name](pd.Series(AIR.to_numpy()[:48], index))
    assert texts(figure) and figure.axes[0].has_data()


def test_a_forecast_shows_each_series_own_numbers(shop):
    train, test = fastes.split(shop, 4)
    result = naive(train)
    figure = result.plot(test.sample(frac=1, random_state=0), series=["sku_5", "sku_2"], history=10)
    assert titles(figure) == ["sku_5", "sku_2"]
    for axes, name in zip(figure.axes, titles(figure), strict=True):
        values, table = shop.y[shop.unique_id == name].to_numpy(), result.table[result.table.unique_id == name]
        assert_array_equal(drawn(axes, "history"), values[-14:-4])
        assert_array_equal(drawn(axes, "fitted"), values[-15:-5])
        assert_array_equal(drawn(axes, "actual"), values[-4:])
        assert_array_equal(drawn(axes, "forecast"), table.forecast)
        assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == table["forecast-hi-95"].max()
    assert_array_equal(drawn(result.plot(test.y.to_numpy()).axes[1], "actual"), test.y[4:8])


def test_actuals_on_other_dates_are_reported():
    with pytest.warns(fastes.SeriesWarning, match="share no id and date"):
        naive(AIR).plot(AIR)


def test_a_panel_shows_its_first_usable_series_and_explains_a_failed_one(shop):
    shop.loc[0, "y"] = np.inf
    with pytest.warns(fastes.SeriesWarning):
        result, fit, found = naive(shop), fastes.ses(shop), search(shop)
    figure = result.plot()
    assert titles(figure) == [f"sku_{number}" for number in range(2, 8)] and "6 of 8 series" in texts(figure)
    assert any("is inf" in text for text in texts(result.plot(series="sku_1")))
    for each in fit, found:
        with pytest.raises(ValueError, match="'sku_1' is inf"):
            each.plot(series="sku_1")


def test_a_series_that_could_not_be_decomposed_is_passed_over(shop):
    with pytest.warns(fastes.SeriesWarning):
        parts = fastes.decompose(shop[50:], period=12)
    assert "sku_2 (1 of 8 series)" in texts(fastes.plot_components(parts))


def test_several_id_columns_and_other_names(shop):
    shop = shop.rename(columns={"ds": "week", "y": "$ per $"}).assign(store=7)
    names = {"id_col": ["store", "unique_id"], "time_col": "week", "target_col": "$ per $"}
    assert titles(naive(shop, **names).plot(series=(7, "sku_3"))) == ["7, sku_3"]
    assert "7, sku_1" in titles(fastes.plot_backtest(fastes.backtest(shop, 2, ["naive"], **names)))


def test_a_value_between_gaps_gets_a_dot():
    line = fastes.plot_series([1, 2, np.nan, 3, np.nan, 4, 5]).axes[0].lines[0]
    assert np.flatnonzero(line.get_markevery()).tolist() == [3]


@pytest.mark.parametrize(
    ("start", "freq", "label", "period"),
    [("2020-04-01", "MS", "Jan", 12), ("2020-04-01", "QS", "Q1", 4), ("2024-01-03", "D", "Mon", 7)],
)
def test_seasons_follow_the_calendar_wherever_the_data_starts(start, freq, label, period):
    dates = pd.date_range(start, periods=30, freq=freq)
    values = {12: dates.month, 4: dates.quarter, 7: dates.day_of_week + 1}[period]
    axes = fastes.plot_seasonal(pd.Series(values, dates)).axes[0]
    assert axes.get_xticklabels()[0].get_text() == label
    assert_array_equal(axes.collections[0].get_segments()[1][:, 1], np.arange(period) + 1)


def test_subseries_bars_are_the_monthly_means():
    bars = fastes.plot_subseries(AIR).axes[0].collections[0].get_segments()
    assert_allclose([bar[0, 1] for bar in bars], AIR.groupby(AIR.index.month).mean())


def test_components_and_residuals_are_those_of_the_chosen_series(shop):
    fit = fastes.holt(shop)
    own, figure = fit.components.query("unique_id == 'sku_4'"), fit.plot(series="sku_4")
    assert [axes.get_ylabel() for axes in figure.axes] == ["y", "level", "trend", "residual"]
    for axes in figure.axes:
        assert_array_equal(axes.lines[0].get_ydata(), own[axes.get_ylabel()])
    figure, residuals = fastes.plot_residuals(fit, series="sku_4", lags=8), own.residual.to_numpy()
    assert_allclose([bar[1, 1] for bar in figure.axes[1].collections[0].get_segments()], fastes.acf(residuals, 8).acf)
    assert f"p = {fastes.ljung_box(residuals, 8).p_value.item():.3f}" in titles(figure)[1]


def test_backtest_bars_agree_with_accuracy_and_keep_their_names():
    table = fastes.backtest(AIR, 6, {ODD: "naive", "b": "seasonal_naive"}, step=2, level=80)
    figure, expected = fastes.plot_backtest(table), fastes.accuracy(table).sort_values("mae")
    assert ODD in texts(figure)
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == expected.method.tolist()
    assert_allclose([bar.get_width() for bar in figure.axes[1].patches], expected.mae)


def test_the_heat_map_is_darkest_where_the_scores_are_best():
    found = search(AIR, top=None)
    axes = found.plot("heatmap", x="phi", y="alpha").axes[0]
    expected = found.leaderboard.pivot_table("score", "alpha", "phi", "min").to_numpy()
    assert_array_equal(axes.images[0].get_array().argsort(axis=None), expected.argsort(axis=None))
    assert axes.lines[0].get_xydata()[0, ::-1].tolist() == list(np.unravel_index(expected.argmin(), expected.shape))


def test_a_large_grid_is_sampled_and_its_winner_is_drawn():
    axis = np.linspace(0, 1, 30)
    found = search(AIR, alpha=axis, beta=axis, phi=axis)
    axes = found.plot().axes[0]
    assert 1000 < max(len(each.get_segments()) for each in axes.collections) <= 1500
    assert_allclose(drawn(axes, "the best set"), [*found.best.loc[0, ["alpha", "beta", "phi"]], 0], atol=1e-9)


def test_test_blocks_begin_after_the_cutoffs():
    found = search(AIR.to_numpy(), train_size=30, step=7)
    train, test = (np.array(each.get_segments())[:, :, 0] for each in found.plot("windows").axes[1].collections)
    origins = found.window_scores.query("rank == 1").cutoff.to_numpy()[:, None] + 1
    assert_array_equal(np.hstack([train, test]), origins + np.array([-30, 0, 0, 4]))


@pytest.mark.parametrize("kind", ["parallel", "heatmap", "windows"])
def test_a_pool_is_picked_by_its_label(kind, shop):
    found = search(shop.assign(aisle=np.where(shop.index < 120, "a", "b")), pool="aisle")
    found = texts(found.plot(kind, series="b"))
    assert any(text.startswith("b: ") for text in found) and any("scaled MAE" in text for text in found)


@given(st.lists(st.floats(0, allow_nan=False), max_size=30))
def test_worse_scores_never_get_a_better_colour(scores):
    scores = np.sort([1.0, *scores])
    places = ScoreScale.of(scores)(scores)
    assert places[0] == 0 and places[-1] <= 1 and (np.diff(places) >= 0).all()


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=60))
def test_a_value_falls_in_the_nearest_cell(millionths):
    values = pd.Series(millionths) / 1e6
    cells = HeatmapAxis.of(values)
    distances = np.abs(values.to_numpy()[:, None] - cells.centres)
    assert_allclose(distances[values.index, cells.numbers(values)], distances.min(axis=1), atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda shop: fastes.plot_series(shop, series="sku_9"), "no series 'sku_9'"),
        (lambda shop: fastes.plot_series(shop, series=range(41)), "from 1 to 40"),
        (lambda shop: fastes.plot_series(AIR, series="a"), "no ids"),
        (lambda shop: fastes.plot_seasonal([1, 2, 3]), "period=12"),
        (lambda shop: fastes.plot_components(shop), "takes a fit"),
        (lambda shop: fastes.plot_backtest(shop), "fastes.backtest"),
        (lambda shop: fastes.plot_residuals([1, 1, 1]), "never change"),
        (lambda shop: naive(AIR).plot([1, 2]), "2 actuals for 4"),
        (lambda shop: search(shop).plot(series=["sku_1", "sku_2"]), "one series"),
        (lambda shop: search(AIR).plot("pie"), "kind must be"),
        (lambda shop: search(AIR).plot("heatmap", x="gamma"), "x must be one of"),
        (lambda shop: fastes.grid_search(AIR, 4, trend=None, seasonal=None).plot("heatmap"), "only alpha"),
    ],
)
def test_bad_requests_say_what_to_do_and_leave_no_figure(call, message, shop):
    with pytest.raises(ValueError, match=message):
        call(shop)
    assert not plt.get_fignums()


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ValueError, match=r"fastes\[plot]"):
        fastes.plot_series(AIR)


def test_backtests_merged_into_one_table_are_drawn():
    y = fastes.datasets.air_passengers()
    merged = fastes.backtest(y, 12, "naive").merge(fastes.backtest(y, 12, "drift"))
    assert len(fastes.plots.plot_backtest(merged).axes[0].lines) == 3
