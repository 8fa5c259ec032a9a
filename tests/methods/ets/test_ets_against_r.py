"""The 30 ETS models' runs, likelihoods and intervals, and free fits, against R."""

import numpy as np
import pytest
from models import KINDS, RATES, named
from numpy.testing import assert_allclose
from reference import assert_replays, for_each_case, series

import fastes

BOUNDS = ["forecast-lo-95", "forecast-lo-80", "forecast-hi-80", "forecast-hi-95"]
CRITERIA = ["sigma2", "loglik", "aic", "aicc", "bic"]


def fixed(case):
    model = named(case["error"], case["trend"], case["season"])
    return fastes.ets(series(case["data"]), **model, **{name: case[name] for name in [*RATES, "initial"]})


@for_each_case("ets")
def test_a_given_model_has_the_run_and_the_likelihood_of_r(case):
    fit = fixed(case)
    assert_replays(fit, case)
    assert_allclose(fit.summary[CRITERIA].iloc[0], [case[name] for name in CRITERIA], rtol=1e-9)


@for_each_case("ets")
def test_a_given_model_has_the_intervals_of_r(case):
    result = fixed(case).forecast(len(case["forecast"])).table
    if "variance" in case:
        spread = np.outer([-1.959963985, -1.281551566, 1.281551566, 1.959963985], np.sqrt(case["variance"]))
        assert_allclose(result[BOUNDS].T - result.forecast, spread, rtol=1e-7)
    else:
        simulated = np.array(case["bounds"])
        assert_allclose((result[BOUNDS].T - simulated) / np.ptp(simulated, axis=0), 0, atol=0.05)


@for_each_case("free_ets")
def test_a_free_fit_is_no_worse_than_that_of_r(case):
    letters = case["model"].removeprefix("ETS(").removesuffix(")").split(",")
    options = {} if case["automatic"] else named(*letters)
    found = fastes.ets(series(case["data"]), period=case["period"], **options).summary.iloc[0]
    assert found.aicc <= case["aicc"] + 1e-6
    if not case["automatic"]:
        assert found.model == case["model"]
        assert found.aicc - found.aic == pytest.approx(case["aicc"] - case["aic"])  # Both count the same parameters.
        assert letters[0] == "M" or found.sse <= case["sse"] * (1 + 1e-9)


@for_each_case("free_ets")
def test_the_classical_methods_fit_no_worse_than_their_models_in_r(case):
    _, trend, season = case["model"].removeprefix("ETS(").removesuffix(")").split(",")
    y, damped = series(case["data"]), trend == "Ad"
    if season != "N":
        fit = fastes.holt_winters(y, KINDS[trend], KINDS[season], damped, case["period"])
    else:
        fit = fastes.ses(y) if trend == "N" else fastes.holt(y, damped=damped)
    assert fit.summary.sse[0] <= case["sse"] * (1 + 1e-9)


@for_each_case("free_holt_winters")
def test_holt_winters_from_given_states_finds_the_optimum_of_r(case):
    y = series(case["data"])[case["skipped"] :]
    found = fastes.holt_winters(y, "add", KINDS[case["season"]], initial=case["initial"], convention="winters").summary
    assert found.sse[0] <= case["sse"] * (1 + 1e-9)
    assert_allclose(found[RATES[:3]].iloc[0], [case[name] for name in RATES[:3]], atol=1e-3)


@for_each_case("free_simple")
def test_ses_from_the_first_value_is_no_worse_than_that_of_r(case):
    assert fastes.ses(series(case["data"]), initial="simple").summary.sse[0] <= case["sse"] * (1 + 1e-9)
