"""Fitted models: transforms, updates, reports and bad requests."""

import numpy as np
import pandas as pd
import pytest
from models import RATES, known
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes


def test_an_update_is_a_run_over_the_joined_data():
    data, model = table({"b": wavy(50), "a": wavy(47, seed=1)}, freq="QS"), known("M", "Ad", "M")
    old, new = data[data.ds < "2025"], data[data.ds >= "2025"]
    updated, direct = fastes.ets(old, **model).update(new), fastes.ets(data, **model)
    assert_frame_equal(updated.components, direct.components)
    assert_frame_equal(updated.forecast(5).table, direct.forecast(5).table)
    free = fastes.holt_winters(wavy(40), period=4)
    later = free.update(wavy(45)[40:])
    assert_frame_equal(later.summary[RATES], free.summary[RATES])
    assert later.components.fitted[40] == pytest.approx(free.forecast(1).table.forecast[0])
    assert list(later.forecast(1).table.ds) == [45]


def test_transforms_fit_on_their_scale_and_forecast_on_the_data_s():
    y = np.exp(wavy() / 20)
    for transform, forward, back in (
        ("log", np.log, np.exp),
        (0.5, lambda y: 2 * np.sqrt(y) - 2, lambda z: (z / 2 + 1) ** 2),
    ):
        ours, direct = fastes.holt_winters(y, period=4, transform=transform), fastes.holt_winters(forward(y), period=4)
        assert_allclose(ours.forecast(5).table.iloc[:, 1:], back(direct.forecast(5).table.iloc[:, 1:]), rtol=1e-4)
        assert_allclose(ours.components.fitted, back(direct.components.fitted), rtol=1e-4)
        assert_allclose(ours.simulate(5, 3, seed=0).y, back(direct.simulate(5, 3, seed=0).y), rtol=1e-4)
    squares = (wavy(200, noise=0.1) - 60) ** 2
    assert fastes.ets(squares, period=4, transform="boxcox").summary["lambda"][0] == pytest.approx(0.5, abs=0.05)


def test_the_report_shows_the_start_states():
    report = repr(fastes.ets(wavy(), **known(*"AAA")))
    assert all(text in report for text in ("ETS(A,A,A)", "alpha 0.3", "level 100, trend 0.5", "9 5 -10 -4"))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (wavy(7), {"seasonal": "add", "period": 4}, "needs two seasons: 8"),
        (wavy(), {"seasonal": "add"}, "Pass period="),
        (np.r_[wavy(), -1], {"error": "mul"}, "is -1.0 at 60"),
        (np.r_[wavy(), 0], {"transform": "log"}, "is 0.0 at 60"),
        (wavy(), {"alpha": 1.2}, "between 0 and 1"),
        (wavy(), {"alpha": [0.1, 0.2]}, "grid_search"),
        (wavy(), {"trend": None, "damped": True}, "need a trend"),
        (wavy(), {"beta": 0.8, "gamma": 0.8, "period": 4}, "No alpha"),
        (wavy(), {"ic": "hq"}, "'aicc'"),
    ],
)
def test_bad_requests_are_explained(y, options, message):
    with pytest.raises(ValueError, match=message):
        fastes.ets(y, **options)


def test_an_update_keeps_the_calendars_and_the_failures():
    data = table({"a": wavy(40), "b": wavy(40), "c": np.full(40, np.nan)}, freq="MS")
    new = pd.DataFrame({"unique_id": ["a", "b"], "ds": pd.to_datetime(["2018-06-01", "2018-05-31"]), "y": 120.0})
    with pytest.warns(fastes.SeriesWarning):
        summary = fastes.ses(data, gaps="missing").update(new).forecast(1).summary
    assert list(summary.status) == ["ok", "failed", "failed"]
    assert summary.absent[0] == 1
    assert "2018-05-31, which is not on its calendar" in summary.reason[1]


def test_an_update_of_a_sales_log_runs_to_its_end():
    fit = fastes.ses(table({"a": wavy(9), "b": wavy(9)}), 0.5, gaps="zero")
    later = fit.update(pd.DataFrame({"unique_id": "a", "ds": [11], "y": 7.0})).components
    assert later.query("ds > 8").y.tolist() == [0, 0, 7, 0, 0, 0]


def test_a_transform_that_leaves_nothing_to_multiply_names_the_callers_value():
    with pytest.raises(ValueError, match=r"is 0\.5 at 0, .* needs values above 1"):
        fastes.holt_winters([0.5, 2, 3, 4] * 4, seasonal="mul", period=4, transform="log")
    with pytest.raises(ValueError, match=r"is 0\.5 at 60, .* needs values above 1"):
        fastes.holt_winters(wavy(), seasonal="mul", period=4, transform="log").update([0.5])


def test_the_components_add_up_to_the_next_prediction():
    parts = fastes.ets(wavy(), **known("A", "Ad", "A")).components
    expected = (parts.level + 0.9 * parts.trend).shift(1) + parts.season.shift(4)
    assert_allclose(parts.fitted[4:], expected[4:], equal_nan=False)
    assert_allclose(parts.residual, wavy() - parts.fitted)
