"""Automatic ETS passes over models that run away, and a named model's absurd numbers are marked."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import table, wavy

import fastes

LATE_RISE = np.r_[np.linspace(10, 20, 40), 30, 60, 100, 150]


def busy_days(seed):
    """Hourly demand that all but stops at night, where relative errors are large."""
    random, hours = np.random.default_rng(seed), np.arange(340)
    return (40 + 4000 * np.sin(np.pi * hours / 24) ** 4) * np.exp(random.normal(0, 0.2, 340).cumsum() * 0.5)


def test_automatic_ets_passes_over_a_model_that_runs_away():
    fit = fastes.ets(LATE_RISE)
    by_criterion = fit.candidates.sort_values("aicc")
    assert by_criterion.runaway.iloc[0]
    assert by_criterion[~by_criterion.runaway].chosen.iloc[0]
    assert fit.summary.status[0] == "ok"
    assert fit.forecast(12).table.forecast.max() < 2.6 * LATE_RISE.max()


@given(st.integers(0, 10_000))
def test_automatic_ets_stays_in_scale_on_hourly_demand(seed):
    y = busy_days(seed)
    result = fastes.forecast(y, 48, period=24, method="ets")
    assert result.summary.status[0] == "ok"
    assert result.table.forecast.max() < 2.3 * y.max()


def test_the_method_looks_as_far_ahead_as_it_forecasts():
    y = np.r_[np.full(200, 100.0), 100 + np.arange(1, 31) ** 1.3] + np.random.default_rng(0).normal(0, 0.3, 230)
    assert fastes.ets(y).forecast(400).summary.status[0] == "doubtful"
    assert fastes.forecast(y, 400, method="ets").summary.status[0] == "ok"


def test_passing_over_a_model_changes_no_other_series():
    series = [wavy(), LATE_RISE, wavy(30, seed=1)]
    together = fastes.ets(table(series)).summary
    assert list(together.aicc) == [fastes.ets(y).summary.aicc[0] for y in series]


def test_a_named_model_keeps_the_textbook_s_numbers_but_is_doubtful():
    fit = fastes.holt(LATE_RISE, alpha=1, beta=1)
    assert_allclose(fit.forecast(12).table.forecast, 150 + 50 * np.arange(1, 13))
    for summary in (
        fit.summary,
        fit.forecast(12).summary,
        fastes.forecast(LATE_RISE, 12, method=["holt", "holt"]).summary,
    ):
        assert summary.status[0] == "doubtful"
        assert "leaves the scale" in summary.reason[0]
    assert fit.forecast(1).summary.status[0] == "ok"


def test_a_transform_is_judged_in_the_data_s_units():
    assert fastes.holt(LATE_RISE, transform="log").summary.status[0] == "doubtful"
    assert fastes.ets(LATE_RISE, transform="log").forecast(12).summary.status[0] == "ok"


@pytest.mark.parametrize("fit", [lambda: fastes.ses([5.0]), lambda: fastes.ets([5.0]), lambda: fastes.holt([5.0, 7.0])])
def test_an_interval_of_no_width_from_too_few_values_is_doubtful(fit):
    for summary in fit().summary, fit().forecast(3).summary:
        assert (summary.status[0], "too few values" in summary.reason[0]) == ("doubtful", True)


def test_a_model_that_gives_nan_is_not_ok():
    initial = {"level": 100, "trend": 1, "season": [9, -9]}
    fit = fastes.holt_winters(wavy(), "mul", "add", alpha=1, beta=1, gamma=0, phi=0.9, initial=initial)
    later = fit.update([1.0, 100, 1, 100])
    assert (later.summary.status[0], later.summary.reason[0][:19]) == ("doubtful", "Its model gives NaN")


@pytest.mark.parametrize(
    "summary",
    [
        lambda data: fastes.ets(data, period=4).summary,
        lambda data: fastes.holt(data).forecast(2).summary,
        lambda data: fastes.forecast(data, 2).summary,
        lambda data: fastes.grid_search(data, 2).forecast().summary,
    ],
)
@pytest.mark.parametrize("option", ["params", "grid"])
def test_a_summary_that_one_set_cannot_repeat_is_refused(summary, option):
    data, verb = table([wavy()]), fastes.forecast if option == "params" else fastes.grid_search
    with pytest.raises(ValueError, match=f"{option} is the summary of"):
        verb(data, 2, **{option: summary(data)})
