"""The table: its sentences and figures, for every kind of forecast."""

import numpy as np
import pandas as pd
import pytest
from demand import hold_out, long_table, shop
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import HORIZON, exceptions_of, forecast_of, plant, steady

import fastes
from fastes.api.method_choice import METHODS
from fastes.results.review.findings import figure

MONTHS = pd.date_range("2022-01-01", periods=36, freq="MS")
LEFT_OUT = ", and the forecast leaves it out."


def flat(*ending):
    """99 and 101 in turn, and then these values."""
    return np.append(np.resize([99.0, 101], 36 - len(ending)), ending)


@pytest.mark.parametrize(
    ("y", "flag", "detail", "impact"),
    [
        (
            flat(20),
            "part-filled",
            "Its last value looks part-filled: 20 for 2024-12-01 is 20% of the 101 expected" + LEFT_OUT,
            486,
        ),
        (
            flat(0),
            "part-filled",
            "Its last value looks part-filled: 0 for 2024-12-01 is 0% of the 101 expected" + LEFT_OUT,
            606,
        ),
        (flat(*[200] * 4), "step", "It stepped up 100% at 2024-09-01, to 200 per month where 100 was expected.", 600),
        (
            flat(0, 0, 99, 101),
            "stock-out",
            "It sold nothing from 2024-09-01 to 2024-10-01, where about 200 was expected, "
            "which looks like a stock-out.",
            300,
        ),
        (
            flat(1000, *[100] * 5),
            "outlier",
            "The forecast leaves out 1,000 for 2024-07-01 as an outlier, where about 99 would be usual.",
            900,
        ),
        (np.zeros(36), "dead", "It has only zeros, from 2022-01-01 to 2024-12-01.", 0),
    ],
)
def test_one_series_gets_a_sentence_and_the_volume_at_stake(y, flag, detail, impact):
    table = fastes.forecast(pd.Series(y, MONTHS), HORIZON).exceptions()
    assert table.to_dict("records") == [{"flag": flag, "detail": detail, "impact": pytest.approx(impact, rel=0.01)}]


def test_dead_stale_and_new_items_are_ranked_by_volume():
    y = np.array([flat(), flat(0, 0, 0, 0) * 3, flat(np.nan, np.nan), np.append([np.nan] * 33, [200] * 3)])
    table = fastes.forecast(long_table(MONTHS, y).dropna(), HORIZON, method="naive").exceptions()
    assert table.values.tolist() == [
        [
            1,
            "dead",
            "It has sold nothing in the 4 months since 2024-08-01, against 300 per month before, "
            "and its forecast adds up to 0.",
            1800,
        ],
        [3, "new", "It began at 2024-10-01, so its forecast of 1,200 rests on 3 months.", 1200],
        [
            2,
            "stale",
            "Its last value is for 2024-10-01, 2 months before the table's end at 2024-12-01, "
            "and its forecast of 606 starts at 2024-11-01.",
            606,
        ],
    ]


def test_an_empty_table_has_its_columns():
    table = fastes.forecast(long_table(MONTHS, flat()).assign(store="a"), 3, id_col=["store", "unique_id"]).exceptions()
    assert table.empty
    assert list(table) == ["store", "unique_id", "flag", "detail", "impact"]
    assert (table.unique_id.dtype, table.impact.dtype) == (np.int64, float)


def test_bounds_say_what_they_changed():
    line = pd.Series(np.arange(360.0, 0, -10) + 20, MONTHS)  # It goes on 20, 10, 0, -10, -20, -30.
    assert fastes.forecast(line, 3, method="drift").exceptions().empty
    for limits, detail, impact in [
        ({}, "The floor at zero added 60 to the forecast from 2025-04-01 to 2025-06-01.", 60),
        ({"lower": -25}, "The lower bound of -25 added 5 to the forecast for 2025-06-01.", 5),
        ({"lower": -50, "upper": 15}, "The upper bound of 15 took 5 off the forecast for 2025-01-01.", 5),
    ]:
        table = fastes.forecast(line, 6, method="drift", **limits).exceptions()
        assert table.values.tolist() == [["bound", detail, pytest.approx(impact)]]


@pytest.mark.parametrize(("others", "flags"), [(100.0, ["bound"]), (10_000.0, [])])
def test_the_floor_is_no_news_where_it_adds_next_to_nothing_beside_the_others(others, flags):
    wide = pd.DataFrame({"falling": np.arange(360.0, 0, -10) + 20, "a": others, "b": others}, MONTHS)
    assert fastes.forecast(wide, 6, method="drift").exceptions().flag.tolist() == flags


def test_failed_series_and_fallbacks_give_their_reasons():
    y = np.array([flat(), flat(np.inf), np.append([np.nan] * 16, flat()[:20])])
    with pytest.warns(fastes.SeriesWarning):
        result = forecast_of(MONTHS, y)
    table = result.exceptions().sort_values("unique_id")
    assert table.flag.tolist() == ["failed", "fallback"]
    assert table.detail.tolist() == result.summary.reason[1:].tolist()


def test_a_doubtful_forecast_is_listed():
    result = fastes.forecast([5.0, 5.0], 3, method="naive")
    assert result.exceptions().values.tolist() == [["doubtful", result.summary.reason[0], 15]]


def test_a_short_extract_has_one_fallback_and_no_new_series():
    dates, y = steady(count=30)
    table = exceptions_of(dates[:10], y[:, :10])
    assert table.flag[table.flag != "outlier"].tolist() == ["fallback"]


def test_an_extract_that_lacks_most_last_rows_is_one_row():
    dates, y = steady(count=30)
    y[6:, -1] = np.nan
    table = fastes.forecast(long_table(dates, y).dropna(), 3).exceptions()
    assert table.detail.tolist() == [
        "The whole table looks part-filled: 24 series stop at 2024-11-01, and only 6 have a value for 2024-12-01."
    ]
    assert table.unique_id.dtype == "Int64"


def test_last_days_that_are_empty_for_all_are_one_row():
    dates, y = steady(calendar="daily", count=30)
    y[:, -3:] = 0
    [detail] = exceptions_of(dates, y).detail
    assert f"part-filled from {dates[-3].date()} to {dates[-1].date()}" in detail


def test_a_closure_of_all_is_one_row_and_a_holiday_is_none():
    dates, y = steady(calendar="daily", count=30)
    y[:, -40:-37] = 0
    assert exceptions_of(dates, y, method="mean").empty
    y[:, -40:-30] = 0
    [detail] = exceptions_of(dates, y, method="mean").detail
    assert f"The whole table sold next to nothing from {dates[-40].date()} to {dates[-31].date()}" in detail


def test_one_large_series_does_not_speak_for_the_table():
    dates, y = steady(count=30)
    y[0] = np.append(y[0, :-1] * 1000, 20_000)
    assert exceptions_of(dates, y)[["unique_id", "flag"]].values.tolist() == [[0, "part-filled"]]


def test_an_outlier_that_most_share_is_one_row():
    dates, y = steady(count=30)
    y[:, -9] *= 10
    [detail] = (each for each in exceptions_of(dates, y).detail if "2024-04-01" in each)
    assert detail.startswith("The forecasts of 30 series leave out 2024-04-01 as an outlier")


def test_values_that_are_missing_for_all_are_no_closure():
    dates, y = steady(calendar="daily", count=30)
    y[:, -40:-30] = np.nan
    assert exceptions_of(dates, y, method="mean").empty


def test_a_last_value_that_the_method_kept_is_not_said_to_be_left_out():
    [detail] = fastes.forecast(pd.Series(flat(20), MONTHS), 3, method="naive").exceptions().detail
    assert detail.endswith("expected.")


def test_a_series_that_a_hierarchy_takes_to_have_ended_is_stale_and_no_stock_out():
    y = np.array([flat(), flat(), flat(), flat(*[np.nan] * 4)])
    table = long_table(MONTHS, y).dropna().eval("family = unique_id % 2")
    [row] = fastes.forecast(table, HORIZON, hierarchy=[["family"]]).exceptions().values.tolist()
    detail = "Its last value is for 2024-08-01, 4 months before the table's end at 2024-12-01"
    assert row == [3, "stale", detail + ", so it is taken to have ended.", 600]


def test_hourly_data_is_told_in_hours_and_midnight_has_its_time():
    dates, y = steady(calendar="hourly", count=1)
    y[:, -168:] *= 2
    [detail] = exceptions_of(dates, y).detail
    assert "at 2021-03-19 00:00:00, to " in detail and " per hour " in detail


def test_the_end_of_a_burst_is_no_step():
    y = np.random.default_rng(0).poisson(20, (30, 400)) * np.where(np.abs(np.arange(400) - 303) < 12, 12, 1)
    y[:, 292:315:2] //= 12
    assert "step" not in set(exceptions_of(pd.date_range("2023-01-01", periods=400), y, method="mean").flag)


def test_one_zero_in_very_skewed_sales_is_no_stock_out():
    y = np.random.default_rng(0).exponential(30, (50, 36))
    y[:, -3] = 0
    assert exceptions_of(MONTHS, y, method="mean").dropna().empty


def troubled():
    dates, y = steady(count=4)
    for row, what in enumerate(["step", "part-filled", "stock-out"]):
        plant(what, y[row : row + 1], "monthly")
    return long_table(dates, y)


def found(result):
    table = result.exceptions().sort_values("unique_id")
    return table.flag[~table.flag.isin(["bound", "doubtful"])].tolist()


@pytest.mark.parametrize(
    "options",
    [
        *({"method": name} for name in METHODS if name not in ("statsmodels", "moving_average")),
        {"method": "moving_average", "window": 3},
        {"method": ["blend", "theta"]},
        {"method": lambda y, horizon: np.full(horizon, y.mean())},
        {"ar": 1},
        {"pool": True},
        {"level": None},
    ],
    ids=str,
)
def test_every_method_is_reviewed_alike(options):
    assert found(fastes.forecast(troubled(), HORIZON, **options)) == ["step", "part-filled", "stock-out"]


def test_a_search_and_a_fit_are_reviewed_alike():
    search = fastes.grid_search(troubled(), HORIZON)
    for result in search.forecast(HORIZON), fastes.ses(troubled()).forecast(HORIZON):
        assert found(result) == ["step", "part-filled", "stock-out"]


@pytest.mark.parametrize(
    "options", [{"method": ["naive", "blend"]}, {"ar": 1}, {"pool": True}, {"params": {"alpha": 0.1, "unique_id": 0}}]
)
def test_wrappers_pass_on_the_outliers(options):
    dates, y = steady(count=2)
    y[1, 20] = 5000
    assert "leaves out 5,000 for 2022-09-01" in exceptions_of(dates, y, **options).detail[0]


def test_the_blend_names_as_many_outliers_as_it_counted():
    dates, y = steady("skewed", "weekly", 50)
    y[np.random.default_rng(0).random(y.shape) < 0.01] *= 30
    y[::7, 50], y[::5, :30] = np.nan, 0
    result = forecast_of(dates, y)
    places = result._fitted.anomalies()
    assert len(places.series) > 20
    assert np.bincount(places.series, minlength=50).tolist() == result.summary.outliers.tolist()


def test_what_the_drivers_explain_is_no_exception():
    table = shop(count=2, days=400)
    age = table.groupby("unique_id").cumcount(ascending=False)
    table["open"], table["out"] = ~age.between(40, 50) & (age % 97 != 90), age.between(70, 80)
    table["display"] = age.between(0, 30) | age.between(200, 220)
    table["y"] = np.random.default_rng(0).poisson(50 * (1 + table.display)) * table.open * ~table.out
    history, future = hold_out(table, 7)
    assert set(fastes.forecast(history, 7).exceptions().flag) == {"step", "stock-out"}
    assert fastes.forecast(history, 7, regressors=["open", "display"], future=future, exclude="out").exceptions().empty


def test_undated_data_is_told_in_periods():
    assert fastes.forecast(flat(20), 3).exceptions().detail.tolist() == [
        "Its last value looks part-filled: 20 for period 35 is 20% of the 101 expected" + LEFT_OUT
    ]


@pytest.mark.parametrize("period", [None, 7])
def test_undated_closed_days_and_slow_movers_are_steady(period):
    rng = np.random.default_rng(0)
    y = np.vstack([rng.poisson(50 * (np.arange(141) % 7 > 0), (30, 141)), rng.poisson(0.05, (30, 141))])
    table = fastes.forecast(long_table(pd.RangeIndex(141), y), 7, period=period, method="mean").exceptions()
    assert len(table) <= 1


def test_series_that_count_their_own_rows_are_not_stale():
    table = pd.concat(pd.DataFrame({"unique_id": n, "ds": range(n), "y": flat()[:n]}) for n in range(20, 30))
    assert fastes.forecast(table, 3).exceptions().empty


def test_values_around_zero_have_steps_but_no_stock_outs():
    y = np.random.default_rng(0).normal(0, 1, (2, 36))
    y[0, -2:], y[1, -5:] = 0, y[1, -5:] - 20
    assert exceptions_of(MONTHS, y)[["unique_id", "flag"]].values.tolist() == [[1, "step"]]


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_impacts_scale_with_the_data(scale):
    usual, scaled = (fastes.forecast(troubled().eval(f"y = y * {k}"), 3).exceptions() for k in (1, scale))
    assert scaled.flag.tolist() == usual.flag.tolist()
    np.testing.assert_allclose(scaled.impact, usual.impact * scale, rtol=1e-6)


VALUES = st.lists(st.sampled_from([0, 0, 0, 1, 7, 7.5, 900, -3, np.nan]), min_size=0, max_size=60)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(VALUES, min_size=1, max_size=7), st.sampled_from(["h", "D", "B", "W", "MS", "YS"]))
def test_any_panel_gives_ranked_rows_with_finite_figures(series, step):
    dates = pd.date_range("1960-01-01", periods=63, freq=step)
    parts = (
        pd.DataFrame({"unique_id": k, "ds": dates[-len(y) - 3 :], "y": [0, 0, 0, *y]}) for k, y in enumerate(series)
    )
    table = fastes.forecast(pd.concat(parts), 4).exceptions()
    assert table.impact.is_monotonic_decreasing
    assert np.isfinite(table.impact).all() and (table.impact >= 0).all()
    assert not table.detail.str.contains(r"\b(?:nan|inf)\b").any()
    assert not table.dropna().duplicated(["unique_id", "flag"]).any()


def test_figures_keep_three_digits():
    values = [0.0, -0.0, 0.012345, 1.5, 100, 99.96, -1234567.8, 2e-9]
    assert list(map(figure, values)) == ["0", "0", "0.0123", "1.5", "100", "100", "-1,234,568", "2e-09"]
