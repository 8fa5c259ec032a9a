"""The paths of each method's distribution: their spread at each step, and how their errors run together."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table, wavy
from scipy import stats
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

import fastes
from fastes.api.method_choice import METHODS
from fastes.data.panel import as_panel

HORIZON, PERIOD = 9, 4
STEPS = np.arange(HORIZON)
# Their negative values keep `ets` additive.
SERIES = [wavy(60) + np.random.default_rng(2).normal(0, 3, 60).cumsum() - 120, wavy(40, seed=1) - 120]
SHOCKS = np.random.default_rng(0).standard_normal((20_000, len(SERIES), HORIZON))
CHOICES = [*(name for name in METHODS if name not in ("croston", "sba", "tsb")), ["blend", "naive"]]


def predicted(method, series=SERIES, ar=0, **options):
    """The distribution, and the summary's columns."""
    panel = as_panel(table(series))
    fitted = fastes.Specification(method=method, ar=ar, period=PERIOD, n_jobs=1, **options).fit(panel, HORIZON)
    return fitted.predict(panel.future(HORIZON)), fitted.details()


def assert_correlated(paths, psi_weights):
    """As in a linear model, where a shock moves the value k steps later by `psi_weights[k]`."""
    effects = np.array([[psi_weights[step - shock] if shock <= step else 0 for shock in STEPS] for step in STEPS])
    covariances = effects @ effects.T
    deviations = np.sqrt(np.diag(covariances))
    assert_allclose(np.corrcoef(paths.T), covariances / np.outer(deviations, deviations), atol=0.03)


@pytest.mark.parametrize(("method", "ar"), [*((method, 0) for method in CHOICES), ("ses", 2)], ids=str)
def test_each_quantile_has_its_share_of_the_paths_below_it(method, ar):
    (distribution, _), probabilities = predicted(method, ar=ar), [0.025, 0.2, 0.5, 0.8, 0.975]
    shocks = SHOCKS.copy()
    paths = distribution.paths(shocks)
    assert_array_equal(shocks, SHOCKS)
    for probability, quantile in zip(probabilities, distribution.quantiles(probabilities), strict=True):
        standard_error = np.sqrt(probability * (1 - probability) / len(paths))
        assert_allclose((paths < quantile).mean(axis=0), probability, atol=5 * standard_error)


@pytest.mark.parametrize("method", CHOICES, ids=str)
def test_no_shocks_give_the_median_which_but_for_the_blend_is_the_forecast(method):
    distribution, _ = predicted(method)
    path = distribution.paths(np.zeros((1, 2, HORIZON)))[0]
    assert_allclose(path, distribution.quantiles([0.5])[0], equal_nan=False)
    if "blend" not in method:
        assert_allclose(path, distribution.mean)


def test_with_relative_errors_the_quantiles_are_those_of_a_normal_with_the_paths_variance():
    distribution, details = predicted("ets", [y + 120 for y in SERIES])
    assert details["model"][0].startswith("ETS(M")
    one_deviation_up = distribution.quantiles([NormalDist().cdf(1)])[0]
    assert_allclose(distribution.paths(SHOCKS).std(axis=0), one_deviation_up - distribution.mean, rtol=0.03)


@pytest.mark.parametrize("method", CHOICES, ids=str)
def test_a_failed_series_has_paths_of_nan(method):
    distribution, _ = predicted(method, [SERIES[0], np.full(20, np.nan), SERIES[1]])
    path = distribution.paths(np.zeros((1, 3, HORIZON)))[0]
    assert np.isnan(path).all(axis=1).tolist() == [False, True, False]
    assert np.isnan(distribution.mean[1]).all()
    assert_allclose(path, distribution.quantiles([0.5])[0])


@pytest.mark.parametrize(
    ("method", "options", "psi_weights"),
    [
        ("naive", {}, np.ones(HORIZON)),
        ("drift", {}, np.ones(HORIZON)),
        ("seasonal_naive", {}, 1.0 * (STEPS % PERIOD == 0)),
        ("mean", {}, 1.0 * (STEPS == 0)),
        ("moving_average", {"window": 2}, 2 / 3 + (-0.5) ** STEPS / 3),  # Each is the mean of the two before.
    ],
)
def test_the_errors_of_a_baseline_follow_its_rule(method, options, psi_weights):
    distribution, _ = predicted(method, **options)
    assert_correlated(distribution.paths(SHOCKS)[:, 0], psi_weights)


@pytest.mark.parametrize("method", ["ses", "holt", "holt_winters", "ets"])
@pytest.mark.parametrize("series", [0, 1])
def test_the_errors_of_a_smoother_follow_its_parameters(method, series):
    distribution, details = predicted(method)
    neutral = {"alpha": 0, "beta": 0, "gamma": 0, "phi": 1}
    alpha, beta, gamma, phi = (
        np.nan_to_num(details[name][series], nan=value) if name in details else value for name, value in neutral.items()
    )
    beta *= 1 if method == "ets" else alpha
    later = alpha + beta * np.cumsum(phi ** STEPS[1:]) + gamma * (STEPS[1:] % PERIOD == 0)
    assert_correlated(distribution.paths(SHOCKS)[:, series], [1, *later])


@pytest.mark.parametrize("series", [0, 1])
def test_the_errors_of_the_blend_follow_its_wandering_level(series):
    distribution, _ = predicted("blend")
    ranks = distribution.paths(SHOCKS)[:, series].argsort(axis=0).argsort(axis=0)
    scores = stats.norm.ppf((ranks + 0.5) / len(ranks))  # Its steps are not normal.
    level, step = distribution.wander[series]
    covariances = level + step * np.minimum.outer(STEPS, STEPS) + np.eye(HORIZON)
    deviations = np.sqrt(np.diag(covariances))
    assert_allclose(np.corrcoef(scores.T), covariances / np.outer(deviations, deviations), atol=0.03)


def test_the_errors_of_statsmodels_follow_its_own_simulation():
    model = ETSModel(pd.Series(SERIES[0]), trend="add", damped_trend=True, seasonal="add", seasonal_periods=PERIOD)
    theirs = model.fit(disp=False).simulate(HORIZON, "end", len(SHOCKS), SHOCKS[:, 0].T)
    distribution, _ = predicted("statsmodels")
    assert_allclose(np.corrcoef(distribution.paths(SHOCKS)[:, 0].T), np.corrcoef(theirs), atol=0.01)


def test_a_function_has_no_paths():
    distribution, _ = predicted(lambda y, horizon: y[-1])
    assert not distribution.has_spread
    assert np.isnan(distribution.paths(SHOCKS[:2])).all()
