"""The plot of effects stacks each driver's own numbers on the baseline."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from demand import REGRESSORS, hold_out, long_table, shop
from matplotlib.text import Text
from numpy.testing import assert_allclose

import fastes
from fastes import plot_effects


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def planned(table, regressors=REGRESSORS, horizon=10):
    return fastes.forecast(pd.concat(hold_out(table, horizon)), horizon, regressors=regressors, method="mean")


def labels(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_gains_are_stacked_above_the_baseline_and_losses_below():
    result = planned(shop())
    (axes,) = plot_effects(result, series=1).axes
    table, added = result.table[10:20], result.contributions[REGRESSORS][10:20]
    assert_allclose(axes.lines[0].get_ydata()[:-1], table.baseline)
    assert_allclose(axes.lines[1].get_ydata(), table.forecast)
    for band, part in zip(axes.collections[-2:], (added.clip(lower=0), added.clip(upper=0)), strict=True):
        heights = band.get_paths()[0].vertices[:, 1]
        assert all(np.isclose(heights, edge).any() for edge in table.baseline + part.sum(axis=1))


def test_a_drivers_name_is_drawn_as_typed():
    odd = r"_$5 \bad{ to $9"
    assert odd in labels(plot_effects(planned(shop().rename(columns={"price": odd}), [odd])))


def test_the_smallest_of_many_drivers_are_summed():
    x = np.random.default_rng(0).normal(size=(9, 300))
    y, columns = 100 * np.exp(np.linspace(0.2, 0.05, 9) @ x), {f"x{k}": each for k, each in enumerate(x)}
    shown = labels(plot_effects(planned(long_table(pd.RangeIndex(300), y, **columns), list(columns))))
    assert len(shown) == 8 and shown[-1] == "other drivers" and "x8" not in shown


@pytest.mark.parametrize("horizon", [1, 5])
@pytest.mark.parametrize(
    "times",
    [pd.RangeIndex(60), pd.period_range("2020", periods=60, freq="M"), pd.date_range("2024", periods=60, tz="CET")],
)
def test_any_kind_of_time_is_drawn(times, horizon):
    flag = np.arange(60) % 5 == 4
    table = long_table(times, 10 + 9.0 * flag, flag=flag).drop(columns="unique_id")
    table.loc[60 - horizon :, "y"] = np.nan
    result = fastes.forecast(table, horizon, regressors="flag", method="mean")
    assert labels(plot_effects(result)) == ["baseline", "forecast", "flag"]


def test_a_failed_series_says_why():
    with pytest.warns(fastes.SeriesWarning):
        result = planned(shop().assign(y=lambda table: table.y.mask(table.index == 5, np.inf)))
    figure = plot_effects(result, series=[0, 1])
    assert result.summary.reason[0].split() in [text.get_text().split() for text in figure.findobj(Text)]
    assert "price" in labels(figure)


def test_a_forecast_without_drivers_is_refused():
    with pytest.raises(ValueError, match="regressors=, holidays= or events="):
        plot_effects(fastes.forecast([1, 2, 3], 2, method="mean"))
