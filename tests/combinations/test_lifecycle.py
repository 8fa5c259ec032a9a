"""`lifecycle=`: launches, delistings, and items that follow another."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fastes

MONTHS = pd.date_range("2022-01", periods=52, freq="MS")
SEASON = np.rint(100 + 40 * np.sin(np.arange(52) * np.pi / 6))


def sales(name, first=0, last=48, scale=1.0):
    return pd.DataFrame({"unique_id": name, "ds": MONTHS[first:last], "y": np.rint(scale * SEASON[first:last])})


def lifecycle(**items):
    return pd.DataFrame([{"unique_id": name, **row} for name, row in items.items()])


def forecasts(data, life, **options):
    table = fastes.forecast(data, 4, lifecycle=life, **options).table
    return {name: rows.forecast.to_numpy() for name, rows in table.groupby("unique_id", observed=True)}


@pytest.mark.parametrize("method", ["blend", "ets", "seasonal_naive"])
def test_nothing_is_forecast_after_the_end(method):
    result = fastes.forecast(sales("a"), 4, method=method, lifecycle=lifecycle(a={"end": "2026-02-15"}))
    assert_frame_equal(result.table[:2], fastes.forecast(sales("a"), 4, method=method).table[:2])
    assert not result.table.iloc[2:, 2:].to_numpy().any()
    assert not result.simulate(5).query("ds > '2026-02-15'").y.any()
    assert result.orders(lifecycle(a={"on_hand": 0, "lead_time": 2, "service": 0.99})).order.item() == 0


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data,
        lambda data: data.astype({"unique_id": "category"}),
        lambda data: data.astype({"ds": str}),
        lambda data: data.assign(ds=data.ds.dt.to_period("M")),
        lambda data: data.assign(ds=data.ds.dt.tz_localize("Asia/Tokyo")),
        lambda data: data.sample(frac=1, random_state=0),
    ],
)
def test_an_item_with_no_history_follows_its_like_from_its_start(convert):
    life = lifecycle(a={"end": "2026-01-31"}, new={"like": "a", "scale": 0.5, "start": "2026-02-01"})
    found = forecasts(convert(sales("a")), life)
    assert found["new"] == pytest.approx(SEASON[48:] * [0, 0.5, 0.5, 0.5], rel=0.03)


def test_ids_may_be_numbers_or_several_columns():
    life = pd.DataFrame({"unique_id": [1, 2], "like": [None, 1]})
    assert forecasts(sales(1), life)[2] == pytest.approx(SEASON[48:], rel=0.03)
    data = pd.concat([sales("a").assign(store="north"), sales("a", scale=2).assign(store="south")])
    life = pd.DataFrame({"store": ["south", "west"], "unique_id": "b", "like": ["a", ("north", "a")]})
    totals = fastes.forecast(data, 1, id_col=["store", "unique_id"], lifecycle=life).table.query("unique_id == 'b'")
    assert totals.forecast.tolist() == pytest.approx([200, 100], rel=0.03)


@pytest.mark.parametrize("gaps", [None, "zero"])
@pytest.mark.parametrize("old", [sales("old", last=40), sales("old").assign(y=SEASON[:48] * (np.arange(48) < 40))])
def test_a_replacement_goes_on_where_the_old_item_ended(old, gaps):
    data = pd.concat([old, sales("new", 45), sales("other")])
    life = lifecycle(old={"end": "2025-04-30"}, new={"like": "old"})
    found, result = forecasts(data, life, gaps=gaps), fastes.forecast(data, 4, lifecycle=life, gaps=gaps)
    assert found["new"] == pytest.approx(SEASON[48:], rel=0.05) and not found["old"].any()
    assert result.exceptions().empty and (result.summary.status == "ok").all()
    assert result.fitted.query("unique_id == 'new'").y.sum() == SEASON[45:48].sum()


def test_its_own_sales_soon_outweigh_the_given_scale():
    life = lifecycle(new={"like": "a"})
    ratios = [
        forecasts(pd.concat([sales("a"), sales("new", 48 - n, scale=0.3)]), life)["new"] / SEASON[48:] for n in (1, 6)
    ]
    assert 0.3 < ratios[0].mean() < 0.6 and ratios[1] == pytest.approx(0.3, rel=0.15)


def test_nothing_is_learned_from_before_the_start():
    data = sales("a").assign(y=SEASON[:48] * (np.arange(48) >= 30))
    found = forecasts(data, lifecycle(a={"start": "2024-07-01"}), method="mean")
    assert found["a"] == pytest.approx(SEASON[30:48].mean())


def test_a_new_item_has_its_like_s_effects_and_needs_a_plan_only_while_on_sale():
    promo = np.random.default_rng(0).random(48) < 0.3
    data = sales("a").assign(promo=promo, y=100 + 100 * promo)
    future = pd.DataFrame({"unique_id": ["a", "new", "new"], "ds": MONTHS[[48, 50, 51]], "promo": [False, True, False]})
    life = lifecycle(a={"end": MONTHS[48]}, new={"like": "a", "start": MONTHS[50]})
    in_future = forecasts(data, life, regressors="promo", future=future)
    in_data = forecasts(pd.concat([data, future]), life, regressors="promo")
    assert in_future["new"] == pytest.approx([0, 0, 200, 100], rel=0.03) == in_data["new"]
    assert in_future["a"] == pytest.approx([100, 0, 0, 0], rel=0.03)


def test_a_report_shows_items_that_come_and_go(tmp_path):
    life = pd.DataFrame({"unique_id": ["tea", "cocoa", "mate"], "like": [None, None, "tea"]})
    life[["start", "end"]] = [None, "2024-11-12"], ["2023-01-01", None], ["2024-11-13", None]
    result = fastes.forecast(fastes.datasets.grocery(), 7, holidays="US", lifecycle=life)
    result.report(page := tmp_path / "plan.html")
    result.report(book := tmp_path / "plan.xlsx")
    assert "mate" in page.read_text("utf-8") and "mate" in pd.read_excel(book, engine="calamine").to_numpy()


def test_an_item_that_only_the_future_has_is_named():
    future = pd.DataFrame({"unique_id": ["a", "new"], "ds": MONTHS[48], "price": 1})
    with pytest.warns(fastes.SeriesWarning, match="only future has, such as 'new'"):
        fastes.forecast(sales("a").assign(price=1), 1, regressors="price", future=future)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"like": "unknown"}, "Name an item that has some"),
        ({"start": "2026-03-01"}, "Name an item that has some"),
        ({"like": "a", "scale": -1}, "has -1.0 as its scale"),
        ({"like": "a", "end": "soon"}, "has 'soon' as its end"),
        ({"like": "a", "start": "2026-04-01", "end": "2026-02-01"}, "from its start on"),
    ],
)
def test_a_bad_row_fails_alone(row, reason):
    life = lifecycle(a={"end": "2030-01-01"}, b=row, long_gone={"like": "a", "end": "2024-01-01"})
    with pytest.warns(fastes.SeriesWarning, match="1 of 2 series failed"):
        result = fastes.forecast(sales("a"), 4, lifecycle=life)
    assert reason in result.summary.reason[1]
    assert result.table.forecast[:4].tolist() == fastes.forecast(sales("a"), 4).table.forecast.tolist()


def test_a_mistyped_date_elsewhere_does_not_move_a_new_item():
    data = pd.concat([sales("a"), sales("b"), sales("b", last=1).assign(ds=pd.Timestamp("2204-01-01"))])
    with pytest.warns(fastes.SeriesWarning, match="1 of 3 series failed"):
        assert forecasts(data, lifecycle(new={"like": "a"}))["new"] == pytest.approx(SEASON[48:], rel=0.03)


def test_a_backtest_forecasts_a_launch_from_what_was_known():
    data, life = pd.concat([sales("a"), sales("b", 46, scale=2)]), lifecycle(b={"like": "a"}, c={"like": "a"})
    rows = fastes.backtest(data, 4, "blend", windows=1, lifecycle=life).query("unique_id != 'a'")
    assert rows.y.tolist() == (SEASON[44:48] * [0, 0, 2, 2]).tolist()
    assert rows.blend.tolist() == pytest.approx(SEASON[44:48] * [0, 0, 1, 1], rel=0.03)


def test_an_end_in_the_year_9999_is_none():
    life = pd.DataFrame({"unique_id": ["a"], "end": np.array(["9999-12-31"], "M8[s]")})
    assert forecasts(sales("a").astype({"ds": "M8[ns]"}), life)["a"] == pytest.approx(SEASON[48:], rel=0.03)


def test_a_lone_series_can_end():
    found = fastes.forecast([5.0] * 10, 3, lifecycle=pd.DataFrame({"end": [10]}))
    assert found.table.forecast.tolist() == pytest.approx([5, 0, 0])


def test_the_table_must_say_something():
    with pytest.raises(fastes.OptionError, match="any of the columns start, end and like"):
        fastes.forecast(sales("a"), 1, lifecycle=lifecycle(a={"ends": "2026"}))


def test_a_delisting_whose_id_the_data_lacks_is_named():
    with pytest.warns(UserWarning, match="1 item of lifecycle that the data lacks, such as 'A'") as caught:
        fastes.forecast(sales("a"), 4, lifecycle=lifecycle(A={"end": "2026-02-15"}))
    assert [(each.category, each.filename) for each in caught] == [(UserWarning, __file__)]


def test_dates_under_another_name_are_not_ignored():
    with pytest.raises(ValueError, match=r"dates under 'last_day', which it would ignore\. Name it end,"):
        forecasts(sales("a"), lifecycle(a={"start": MONTHS[0], "last_day": MONTHS[49]}))
