"""`censored=`: demand is recovered from sales that stock has capped."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fastes

COUNT, LENGTH = 40, 105
FLAT, WEEK = np.full(LENGTH, 20.0), np.tile([14.0, 14, 16, 18, 22, 36, 20], LENGTH // 7)
DRAWS = {
    "poisson": lambda random, means: random.poisson(means),
    "overdispersed": lambda random, means: random.poisson(random.gamma(4, means / 4)),
    "fractions": lambda random, means: random.gamma(9, means / 9),
}


def shop(means=FLAT, draw="poisson", varying=False):
    """A third of the days sell out."""
    random = np.random.default_rng(0)
    demand = DRAWS[draw](random, np.tile(means, (COUNT, 1)))
    stock = np.rint(
        means * np.quantile(demand / means, 0.7) * random.uniform(1 - 0.2 * varying, 1 + 0.2 * varying, demand.shape)
    )
    columns = {"y": np.minimum(demand, stock), "out": demand >= stock, "demand": demand}
    keys = {"unique_id": np.arange(COUNT).repeat(LENGTH), "ds": np.tile(pd.date_range("2025", periods=LENGTH), COUNT)}
    return pd.DataFrame(keys | {name: each.ravel() for name, each in columns.items()})


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(("means", "varying"), [(FLAT, False), (WEEK, True)])
def test_the_mean_and_the_upper_tail_are_recovered(means, varying, draw):
    data = shop(means, draw, varying)
    found = fastes.forecast(data, 7, censored="out").table
    unhindered = fastes.forecast(data, 7, target_col="demand").table
    assert 0.3 < data.out.mean() < 0.4
    assert found.forecast.mean() == pytest.approx(20, rel=0.05)
    assert found["forecast-hi-95"].mean() == pytest.approx(unhindered["forecast-hi-95"].mean(), rel=0.1)


@pytest.mark.parametrize("method", ["ses", "mean", lambda y, horizon: np.full(horizon, y.mean())])
def test_any_method_gets_the_demand_but_results_show_the_sales(method):
    result = fastes.forecast(data := shop(draw="overdispersed"), 1, censored="out", method=method)
    assert result.table.forecast.mean() == pytest.approx(20, rel=0.05)
    assert result.fitted.y.tolist() == data.y.tolist()


def test_an_empty_shelf_tells_nothing():
    data = shop().assign(out=lambda rows: rows.ds > "2025-03-25", y=lambda rows: rows.demand * ~rows.out)
    assert fastes.forecast(data, 7, censored="out").table.forecast.mean() == pytest.approx(20, rel=0.05)


@pytest.mark.parametrize("length", [1, 2, 30])
def test_a_series_that_always_sold_out_gets_more_within_reason(length):
    data = pd.DataFrame({"ds": range(length), "y": 20, "out": True})
    assert 20 <= fastes.forecast(data, 1, censored="out").table.forecast.item() < 40


def test_a_series_is_restored_by_itself():
    data = shop().query("unique_id < 3").assign(out=lambda rows: rows.out & (rows.unique_id > 0))
    together = fastes.forecast(data, 2, censored="out").table
    assert_frame_equal(together[:2], fastes.forecast(data[:LENGTH], 2).table, check_exact=True)
    assert_frame_equal(together[:4], fastes.forecast(data[: 2 * LENGTH], 2, censored="out").table, check_exact=True)


def test_a_backtest_restores_each_window_from_its_own_past():
    data = shop().query("unique_id < 3")
    tested = fastes.backtest(data, 7, {"plain": {}, "restored": {"censored": "out"}}, windows=1)
    expected = fastes.forecast(data[data.ds <= tested.cutoff[0]], 7, censored="out").table.forecast
    assert tested.restored.tolist() == expected.tolist() != tested.plain.tolist()


def test_the_column_must_hold_flags():
    with pytest.raises(fastes.OptionError, match="holds text"):
        fastes.forecast(shop().assign(out="yes"), 1, censored="out")


def test_the_stock_itself_is_no_mark():
    with pytest.raises(fastes.OptionError, match="'stock' holds 12"):
        fastes.forecast(shop().assign(stock=12), 1, censored="stock")
