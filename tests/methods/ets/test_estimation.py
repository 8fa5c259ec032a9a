"""Estimated parameters and initial states are optimal, and the best model is chosen."""

import itertools

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import RATES, named
from numpy.testing import assert_allclose
from samples import table, wavy
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import fastes

MODELS = list(itertools.product("AM", ["N", "A", "Ad", "M", "Md"], "NAM"))


@pytest.mark.parametrize(("error", "trend", "season"), MODELS)
def test_each_of_the_thirty_models_reaches_an_admissible_optimum(error, trend, season):
    y, model = wavy(48, seed=3) + np.random.default_rng(1).normal(0, 1.5, 48).cumsum(), named(error, trend, season)
    y[[11, 30]] = np.nan
    fit = fastes.ets(y, **model, period=4)
    row, start = fit.summary.iloc[0], fit.initial.iloc[0]
    initial = {"level": start.level, "trend": start.trend, "season": start.filter(like="season").tolist()}
    rates = row[RATES].astype(float).fillna({"beta": 0, "gamma": 0, "phi": 1})

    def loglik(alpha, level):
        fitted = oracle.smooth(
            y, model["trend"], model["seasonal"], alpha, *rates[1:], {**initial, "level": level}, 0, "ets"
        )
        scale = np.where(np.isnan(y), np.nan, fitted if error == "M" else 1)
        return -23 * np.log(np.nansum(((y - fitted) / scale) ** 2)) - np.nansum(np.log(scale))

    assert row.model == f"ETS({error},{trend},{season})"
    assert rates.beta <= rates.alpha <= 1 - rates.gamma + 1e-12
    assert loglik(row.alpha, start.level) == pytest.approx(row.loglik) == fit.candidates.loglik[0]
    alphas = np.clip(row.alpha + np.array([-0.01, 0, 0.01]), max(rates.beta, 1e-4), 1 - max(rates.gamma, 1e-4))
    assert max(loglik(alpha, start.level + shift) for alpha in alphas for shift in (-0.1, 0, 0.1)) <= row.loglik + 1e-6


@given(st.integers(0, 10_000))
def test_estimates_keep_to_the_admissible_region(seed):
    random = np.random.default_rng(seed)
    y = random.normal(size=72).cumsum().cumsum() + random.normal(0, 2, (6, 12)).cumsum(axis=0).ravel()
    alpha, beta, gamma = fastes.ets(y, **named(*"AAA"), period=12).summary[RATES[:3]].iloc[0]
    assert oracle.discount_radius(alpha, beta, gamma, 1, 12) < 1 + 1e-6


@pytest.mark.parametrize(("seasonal", "damped", "period"), [("add", False, 12), ("mul", False, 4), ("add", True, 52)])
@pytest.mark.filterwarnings("ignore:Optimization failed")
def test_holt_winters_is_no_worse_than_statsmodels(seasonal, damped, period):
    y = wavy(130, period) + np.random.default_rng(1).normal(size=130).cumsum()
    theirs = ExponentialSmoothing(y, "add", damped, seasonal, seasonal_periods=period).fit()
    assert fastes.holt_winters(y, "add", seasonal, damped, period).summary.sse[0] <= theirs.sse * (1 + 1e-9)


@pytest.mark.parametrize("ic", ["aicc", "aic", "bic"])
def test_the_choice_is_the_best_of_the_models_that_suit(ic):
    fit = fastes.ets(table([wavy(), wavy() - 100, wavy(7)]), period=4, ic=ic)
    tried = fit.candidates.groupby("unique_id")
    assert list(tried.size()) == [15, 6, 4]
    assert_allclose(fit.summary[ic], tried[ic].min())
    assert list(fit.summary.model) == list(tried.model.first())
    assert "ETS(M,Md,M)" in set(fastes.ets(wavy(), trend=[None, "add", "mul"], period=4).candidates.model)


@pytest.mark.parametrize("function", [fastes.holt_winters, fastes.ets])
@pytest.mark.parametrize("phase", [0, 1, 3])
def test_a_phase_never_seen_stays_in_scale(function, phase):
    y = wavy(61)
    y[1 + phase :: 4] = np.nan
    assert_allclose(function(y, period=4).forecast(4).table.forecast, 130, rtol=0.25)


def test_a_season_that_could_not_be_tried_is_reported():
    summary = fastes.ets(table([wavy(8), wavy(30)]), period=4).summary
    assert list(summary.status) == ["fallback", "ok"]
    assert "season" in summary.reason[0]


@given(
    st.lists(st.integers(-30, 30) | st.just(np.nan), min_size=2, max_size=25), st.sampled_from(["optimal", "simple"])
)
def test_no_alpha_on_a_fine_grid_beats_the_fitted_ses(rest, initial):
    y = np.array([5.0, *rest, 7.0])
    fit, known = fastes.ses(y, initial=initial), ~np.isnan(y)

    def errors(alpha, level):
        return (y - oracle.smooth(y, "none", "none", alpha, 0, 0, 1, {"level": level}))[known]

    def least_squares(alpha):
        at_first, slope = errors(alpha, y[0]), errors(alpha, y[0] + 1) - errors(alpha, y[0])
        return at_first @ at_first - (initial == "optimal") * (at_first @ slope) ** 2 / (slope @ slope)

    assert fit.summary.sse[0] == pytest.approx(np.sum(errors(fit.summary.alpha[0], fit.initial.level[0]) ** 2))
    assert fit.summary.sse[0] <= min(map(least_squares, np.linspace(0, 1, 101))) * (1 + 1e-7)


def test_the_start_season_of_a_long_series_is_still_estimated():
    y, rates = wavy(5000, 80), {"alpha": 0.0, "gamma": 0.0, "trend": None, "period": 80}
    phases = pd.Series(y).groupby(np.arange(5000) % 80)
    assert fastes.holt_winters(y, **rates).summary.sse[0] == pytest.approx(((y - phases.transform("mean")) ** 2).sum())
