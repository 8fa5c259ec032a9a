"""Totals over steps: against their definition, against simulated paths, and by lead time and calendar."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import table, wavy
from scipy import signal, stats

import fastes
from fastes.base.arrays import offsets_of
from fastes.jit.exponentials import ROUNDER
from fastes.results.gamma_quantiles import gamma_quantiles
from fastes.results.psi_weights import running_moments
from fastes.results.scenarios import KNOTS, SCENARIOS, SCORES, scenario_quantiles, scenario_shocks, wandering_scores
from fastes.results.totals import Terms

WANDERING = wavy(80) + np.random.default_rng(2).normal(0, 3, 80).cumsum()
TWO = table({"a": wavy(), "b": wavy(seed=1)}, "2023-12-01", "D")  # The forecast starts on Tuesday 30 January.


def every_span(count, horizon, random):
    """With random weights."""
    spans = [(row, first, end) for row in range(count) for end in range(horizon + 1) for first in range(end)]
    series, firsts, ends = np.array(spans).T
    return spans, Terms(series, firsts, offsets_of(ends - firsts), random.uniform(0.2, 1, (ends - firsts).sum()))


def summed_paths(result, paths=10_000):
    return result.simulate(paths, 0).y.to_numpy().reshape(paths, -1).sum(axis=1)


def assert_follows_paths(result, tolerance=0.1):
    """The tolerance is in deviations of the total."""
    sums, total = summed_paths(result), result.total(quantiles=[0.1, 0.9]).iloc[0]
    expected = [sums.mean(), *np.quantile(sums, [0.1, 0.9])]
    assert_allclose(total.iloc[-3:].to_numpy(float), expected, atol=tolerance * sums.std())


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.integers(1, 12), st.integers(0, 1000))
def test_a_variance_is_the_sum_of_the_covariances(horizon, seed):
    random = np.random.default_rng(seed)
    points, deviations, psi_weights = random.uniform(0.1, 2, (3, 2, horizon))
    spans, terms = every_span(2, horizon, random)
    means, variances = np.empty((2, len(terms.weights)))
    running_moments(points, deviations, psi_weights, *terms, means=means, variances=variances, moves=np.empty(horizon))
    for (row, first, end), stop in zip(spans, terms.offsets[1:], strict=True):
        effects = np.tril(psi_weights[row][np.subtract.outer(range(horizon), range(horizon))])
        effects *= (deviations[row] / np.linalg.norm(effects, axis=1))[:, None]
        covariances, weights = (effects @ effects.T)[first:end, first:end], terms.weights[stop - end + first : stop]
        expected = points[row, first:end] @ weights, weights @ covariances @ weights
        assert_allclose([means[stop - 1], variances[stop - 1]], expected)


@settings(deadline=None, derandomize=True, max_examples=20)
@given(st.integers(1, 18), st.integers(0, 1000))
def test_the_scenarios_add_up_as_plain_paths_do(horizon, seed):
    random = np.random.default_rng(seed)
    knots, wander = random.exponential(2, (len(KNOTS), 2, horizon)).cumsum(axis=0), random.exponential(1, (2, 2))
    (spans, terms), probabilities = every_span(2, horizon, random), (np.array([0, 300, 1000]) + 0.5) / SCENARIOS
    found = scenario_quantiles(knots, wander, np.array([0, ROUNDER]), terms, probabilities)
    scores = wandering_scores(scenario_shocks(horizon).T[:, None], wander)
    paths = np.array([[np.interp(scores[:, k, h], SCORES, knots[:, k, h]) for h in range(horizon)] for k in (0, 1)])
    paths[1] = paths[1].round()
    for (row, first, end), start, quantiles in zip(spans, terms.offsets, found.T, strict=False):
        totals = terms.weights[start : start + end - first] @ paths[row, first:end]
        assert_allclose(quantiles, np.sort(totals)[[0, 300, 1000]])


@pytest.mark.parametrize("wander", [[0, 0], [0.3, 0], [0, 0.5], [20, 0.1]], ids=str)
def test_the_scenarios_of_normal_steps_give_normal_totals(wander):
    horizon, probabilities = 30, [0.05, 0.5, 0.9, 0.95]
    covariances = wander[0] + wander[1] * np.minimum.outer(range(horizon), range(horizon)) + np.eye(horizon)
    knots = SCORES[:, None, None] * np.sqrt(np.diag(covariances))
    terms = Terms(np.array([0]), np.array([0]), np.array([0, horizon]), np.ones(horizon))
    found = scenario_quantiles(knots, np.array([wander], float), np.zeros(1), terms, probabilities)
    assert_allclose(found[:, 0] / np.sqrt(covariances.sum()), stats.norm.ppf(probabilities), atol=0.08)


@pytest.mark.parametrize("method", ["blend", "naive", "ses", "croston", ["blend", "ses"]], ids=str)
@pytest.mark.parametrize("by", [None, "pair"])
def test_no_quantile_falls_as_steps_are_added(method, by):
    random = np.random.default_rng(0)
    data = table((random.random((60, 60)) < random.random((60, 1)) ** 2 + 0.05) * random.geometric(0.1, (60, 60)))
    result = fastes.forecast(data.assign(pair=data.unique_id // 2), 10, method=method)
    totals = [result.total(k, by=by, quantiles=[0.1, 0.5, 0.95, 0.9999]).filter(like="-q-") for k in range(1, 11)]
    assert (np.diff(totals, axis=0) >= 0).all()


@pytest.mark.parametrize("chance", [0.1, 0.5, 1])
def test_the_mean_of_the_blends_paths_is_its_forecast(chance):
    random = np.random.default_rng(0)
    result = fastes.forecast(table((random.random((10, 100)) < chance) * random.geometric(0.1, (10, 100))), 6)
    assert result.simulate(4000, 0).y.mean() == pytest.approx(result.table.forecast.mean(), rel=0.02)


@pytest.mark.parametrize("factor", [0.35, 2.5])
def test_an_odd_ending_may_last_in_totals_and_paths_alike(factor):
    y = np.random.default_rng(1).normal(500, 35, 50) * np.where(np.arange(50) < 48, 1, factor)
    result = fastes.forecast(y, 5, level=95)
    low, high = bounds = result.total().iloc[0, -2:].to_numpy(float)
    assert low < 1.25 * 2500 * min(factor, 1) and high > 0.8 * 2500 * max(factor, 1)
    assert_allclose(np.quantile(summed_paths(result), [0.025, 0.975]), bounds, atol=0.05 * (high - low))


@pytest.mark.parametrize("probability", [0.001, 0.1, 0.5, 0.95, 0.999])
def test_gamma_quantiles_are_those_of_scipy(probability):
    shapes = np.geomspace(1e-4, 1e6, 500)
    expected = stats.gamma.ppf(probability, shapes, scale=3)
    assert_allclose(gamma_quantiles(3 * shapes, 9 * shapes, probability), expected, rtol=5e-4, atol=1e-6)
    assert_array_equal(gamma_quantiles(np.array([0.0, 0, 4]), np.array([0.0, 1, 0]), probability), [0, 0, 4])


@pytest.mark.parametrize(
    "method",
    ["blend", "ets", "holt_winters", "seasonal_naive", "drift", "theta", "tsb", ["ses", "drift"]],
    ids=str,
)
@pytest.mark.parametrize("ar", [0, 2])
def test_a_total_is_that_of_the_paths(method, ar):
    assert_follows_paths(fastes.forecast(WANDERING, 10, period=4, method=method, ar=ar))


@pytest.mark.parametrize("method", ["croston", "tsb"])
def test_a_total_of_lumpy_demand_is_that_of_the_paths(method):
    random = np.random.default_rng(0)
    demand = random.poisson(20, 100) * (random.random(100) < 0.3)
    assert_follows_paths(fastes.forecast(demand, 20, method=method), 0.2)


@pytest.mark.parametrize("options", [{"transform": "log"}, {"error": "add", "seasonal": "mul"}, {"trend": "mul"}])
def test_a_total_of_a_fit_is_that_of_the_paths(options):
    assert_follows_paths(fastes.ets(WANDERING, period=4, **options).forecast(10))


def test_a_total_with_effects_is_that_of_the_paths():
    promoted = np.arange(90) % 5 == 0
    data = table([np.r_[WANDERING, [np.nan] * 10] * (1 + 2 * promoted)]).assign(promoted=promoted)
    assert_follows_paths(fastes.forecast(data, 10, method="ses", regressors="promoted"))


def test_ar_makes_the_errors_run_together_as_its_model_does():
    y = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=3000))
    paths = fastes.forecast(y, 12, method="mean", ar=1).simulate(5000, 0).y.to_numpy().reshape(-1, 12)
    assert_allclose(np.corrcoef(paths.T)[-1, -3:], [0.49, 0.7, 1], atol=0.04)


def test_a_floor_makes_a_total_gamma_and_else_it_is_normal():
    y = np.resize([5.0, 8], 21)  # Naive errors of 3, which add up to 3 (1 + 2 + 3) over three steps.
    deviation, options = 3 * np.sqrt(1 + 4 + 9), {"method": "naive", "level": None, "quantiles": 0.9}
    gamma = stats.gamma((15 / deviation) ** 2, scale=deviation**2 / 15)
    assert_allclose(fastes.forecast(y, 3, **options).total()["forecast-q-90"], gamma.ppf(0.9), rtol=1e-3)
    assert_allclose(fastes.forecast(-y, 3, **options).total()["forecast-q-90"], stats.norm(-15, deviation).ppf(0.9))


def test_the_columns_are_the_results_own_unless_either_is_passed():
    result = fastes.forecast(TWO, 5, method="naive", level=90, quantiles=0.5)
    assert list(result.total()) == ["unique_id", "start", "end", *result.table.columns[2:]]
    assert list(result.total(quantiles=0.95))[3:] == ["forecast", "forecast-q-95"]
    assert list(result.total(level=None))[3:] == ["forecast"]


def test_lead_times_go_by_id():
    result = fastes.forecast(TWO, 9, method="drift")
    expected = pd.concat([result.total(2)[:1], result.total(7)[1:]])
    assert_frame_equal(result.total(pd.Series({"b": 7, "other": 99, "a": 2})), expected)
    blocks = result.total({"a": 2, "b": 7}, every=3)
    assert list(zip(blocks.start.dt.day, blocks.end.dt.day, strict=True)) == [(30, 31), (30, 1), (2, 4), (5, 5)]


@pytest.mark.parametrize("every", ["day", "week", "month", "quarter", "year"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_calendar_totals_are_those_of_pandas(every, zone):
    result = fastes.forecast(TWO.assign(ds=TWO.ds.dt.tz_localize(zone)), 400, method="drift")
    rows = result.table
    periods = rows.groupby(["unique_id", rows.ds.dt.tz_localize(None).dt.to_period(every[0].upper())])
    expected = periods.agg(start=("ds", "first"), end=("ds", "last"), forecast=("forecast", "sum"))
    assert_frame_equal(result.total(every=every)[list(expected)], expected.reset_index(drop=True))


@pytest.mark.parametrize("months", [pd.period_range("2024-01", periods=8, freq="M"), range(202401, 202409)])
def test_periods_and_numbers_that_spell_dates_have_quarters(months):
    result = fastes.forecast(pd.DataFrame({"ds": months, "y": 1.0}), 6, method="naive")
    assert list(result.total(every="quarter").forecast) == [1, 3, 2]
    with pytest.raises(ValueError, match="shorter than a step"):
        result.total(every="week")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 10}, "from 1 to 9"),
        ({"steps": {"a": 2}}, "no lead time for series 'b'"),
        ({"steps": {"a": 2, "b": 2.5}}, "series 'b' has 2.5"),
        ({"steps": pd.Series([1, 2, 3], ["a", "b", "b"])}, "one lead time for each id"),
        ({"every": "fortnight"}, "must be one of"),
        ({"every": 0}, "whole number"),
    ],
)
def test_bad_spans_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fastes.forecast(TWO, 9, method="naive").total(**options)


@pytest.mark.parametrize("method", ["blend", "ses", "croston", "theta"])
def test_a_failed_series_has_nan_totals_and_no_paths(method):
    with pytest.warns(fastes.SeriesWarning):
        result = fastes.forecast(pd.concat([table({"_": [np.nan] * 3}, freq="D"), TWO]), 9, method=method)
    clean = fastes.forecast(TWO, 9, method=method)
    weeks = result.total(every="week").set_index("unique_id")
    assert weeks.loc[["_"]].filter(like="forecast").isna().all(axis=None)
    assert_frame_equal(weeks.drop("_").reset_index(), clean.total(every="week"))
    assert_frame_equal(result.simulate(3, 0), clean.simulate(3, 0))


def test_paths_are_those_of_a_fit():
    fit = fastes.ses(TWO)
    assert_frame_equal(fit.forecast(5).simulate(3, 1), fit.simulate(5, 3, 1))


def test_a_function_has_totals_with_no_bounds_and_no_paths():
    result = fastes.forecast(wavy(), 4, method=lambda y, horizon: 2)
    assert_array_equal(result.total(level=80).iloc[0, 2:], [8, np.nan, np.nan])
    with pytest.raises(ValueError, match="no distribution"):
        result.simulate(2)


@pytest.mark.parametrize("scale", [1e-200, 1e200, -1e-200, -1e200])
def test_a_total_keeps_its_interval_at_any_scale(scale):
    y = 100 + np.random.default_rng(0).normal(0, 3, 80).cumsum()
    usual, scaled = (fastes.forecast(y * k, 7).total(level=95).iloc[0, -3:] for k in (np.sign(scale), scale))
    assert_allclose(scaled.to_numpy(float) / abs(scale), usual.to_numpy(float), rtol=1e-4)


@pytest.mark.parametrize("method", ["blend", "ets", "croston"])
def test_a_total_of_one_step_is_that_step(method):
    result = fastes.forecast(TWO, 5, method=method, level=95, quantiles=0.5)
    steps = result.table.filter(like="forecast")
    assert_allclose(result.total(every=1)[list(steps)], steps, rtol=1e-12)
    assert_allclose(result.total(steps=1)[list(steps)], steps[::5], rtol=1e-12)
    assert_allclose(result.total(every=4)[list(steps)][1::2], steps[4::5], rtol=1e-12)
