"""Fitted models: R's and the tutorials' numbers, estimation, intervals, updates."""

import itertools

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import KINDS, example, reference, table, wavy
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import fastes

RATES = ["alpha", "beta", "gamma", "phi"]
MODELS = list(itertools.product("AM", ["N", "A", "Ad", "M", "Md"], "NAM"))


def named(error, trend, season):
    return {"error": KINDS[error], "trend": KINDS[trend], "seasonal": KINDS[season], "damped": trend.endswith("d")}


def known(error, trend, season):
    """A whole model, with nothing left to estimate."""
    seasons = {"N": None, "A": [9, 5, -10, -4], "M": [1.1, 1.05, 0.9, 0.95]}
    initial = {"level": 100, "trend": {"N": None, "A": 0.5, "M": 1.004}[trend[0]], "season": seasons[season]}
    rates = {"alpha": 0.3, "beta": 0.05 if trend != "N" else None, "gamma": 0.3 if season != "N" else None}
    return {**named(error, trend, season), **rates, "phi": 0.9 if "d" in trend else None, "initial": initial}


def assert_replays(fit, case):
    fitted, last = fit.components.fitted, fit.components.iloc[-1]
    assert_allclose([*fitted[:3], *fitted[-3:]], case["fitted_first"] + case["fitted_last"], rtol=1e-9)
    assert_allclose([fit.summary.sse[0], last.level], [case["sse"], case["final"]["level"]], rtol=1e-9)
    expected = case.get("forecast_textbook", case["forecast"])
    assert_allclose(fit.forecast(len(expected), None).table.forecast, expected, rtol=1e-9)


def test_fixed_ets_cases_from_r(shared):
    for case in reference(shared, "r_fixed")["ets"]:
        y, model = example(shared, case["data"])[: case["rows"]], named(case["error"], case["trend"], case["season"])
        fit = fastes.ets(y, **model, **{name: case[name] for name in [*RATES, "initial"]})
        assert_replays(fit, case)
        names = ["sigma2", "loglik", "aic", "aicc", "bic"]
        assert_allclose(fit.summary[names].iloc[0], [case[name] for name in names], rtol=1e-9)
        if case["variance_textbook"]:
            result = fit.forecast(len(case["forecast"])).table
            assert_allclose(
                ((result["forecast-hi-95"] - result.forecast) / 1.959963985) ** 2, case["variance_textbook"], rtol=1e-7
            )


def test_fixed_holt_winters_and_simple_cases_from_r(shared):
    cases = reference(shared, "r_fixed")
    for case in cases["holtwinters"] + cases["simple"]:
        y, kinds = (
            example(shared, case["data"])[case.get("first_index", 0) : case["rows"]],
            (KINDS[case["trend"]], KINDS[case["season"]]),
        )
        start = (
            {"initial": case["initial"], "convention": "winters"} if "first_index" in case else {"initial": "simple"}
        )
        assert_replays(
            fastes.holt_winters(y, *kinds, period=case["period"], **{k: case[k] for k in RATES[:3]}, **start), case
        )


@pytest.fixture(scope="module")
def published(shared):
    cases = {case["id"]: case for case in reference(shared, "published")["cases"]}
    return lambda name: (cases[name], *np.split(example(shared, cases[name]["data"]), [cases[name]["train_rows"]]))


FREE_FITS = {
    "arabica_ses": (fastes.ses, {}),
    "arabica_ses_simple": (fastes.ses, {"initial": "simple"}),
    "demand_holt_40": (fastes.holt, {"convention": "ets"}),
    "demand_holt_44": (fastes.holt, {"convention": "ets"}),
    "demand_holt_damped_44": (fastes.holt, {"damped": True, "beta": 0.7, "convention": "ets"}),
    "oil_ses_free": (fastes.ses, {}),
    "livestock_holt": (fastes.holt, {}),
    "austourists_hw": (fastes.holt_winters, {"period": 4}),
    "austourists_ets_auto": (fastes.ets, {"period": 4}),
    "cpi_ets_auto": (fastes.ets, {"period": 12}),
    "cpi_ets_aadm": (fastes.ets, {"period": 12, **named("A", "Ad", "M")}),
    "air_ses_free": (fastes.ses, {}),
    "air_holt_free": (fastes.holt, {}),
    "air_holt_winters_free": (fastes.holt_winters, {"period": 12}),
}


@pytest.mark.parametrize("name", FREE_FITS)
def test_free_fits_are_no_worse_than_r(published, name):
    (case, train, _), (function, options) = published(name), FREE_FITS[name]
    found, theirs = function(train, **options).summary.iloc[0], case["free_fit"]
    assert found.aic <= min(theirs["aic"] or np.inf, case["printed"].get("aic", np.inf) + 1e-3) + 1e-6
    if "auto" not in name:
        assert found.sse <= min(theirs["sse"], theirs["sse_statsmodels"] or np.inf) * (1 + 1e-9)
    assert found.model == case["printed"].get("method", found.model)


def test_printed_numbers_of_the_tutorials(published, shared):
    case, train, _ = published("oil_ses_fixed")
    result = fastes.ses(train, 0.2, "simple").forecast(3).table
    assert_allclose(
        result.iloc[:, 1:].T, [case["printed"][k] for k in ("forecast", "lo80", "hi80", "lo95", "hi95")], atol=1e-4
    )

    case, train, _ = published("air_ses_alpha_0995")
    assert_allclose(
        fastes.ses(train, **case["fixed"]).forecast(6).table.forecast, case["printed"]["forecast"], atol=1e-6
    )

    case, train, _ = published("air_holt_winters_free")
    assert_allclose(
        fastes.holt_winters(train, period=12).forecast(6).table.forecast, case["printed"]["forecast"], rtol=1e-3
    )

    case, train, _ = published("austourists_ets_printed_parameters")
    assert_allclose(fastes.ets(train, **named(*"MAM"), **case["fixed"]).summary.aicc, case["recomputed"]["aicc"])

    case, train, _ = published("usgas_holtwinters")
    fit = fastes.holt_winters(train[4:], initial=reference(shared, "ts_grid")["initial"], convention="winters")
    assert_allclose(fit.summary[["beta", "gamma"]].iloc[0], list(case["printed"].values()), atol=1e-4)
    assert fit.summary.sse[0] <= case["free_fit"]["sse"] * (1 + 1e-9)

    case, train, test = published("arabica_naive")
    scores = fastes.accuracy(fastes.forecast(train, 8, method="naive", period=4), test)
    assert_allclose(scores[list(case["printed"]["test"])].iloc[0], list(case["printed"]["test"].values()), atol=1e-6)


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


@pytest.mark.parametrize(
    "model", ["ANN", "AAA", "MNA", ("M", "Ad", "A"), "MNM", ("M", "Ad", "M"), "AAM", ("M", "Md", "N")]
)
def test_intervals_agree_with_simulation_and_cover(model):
    fit = fastes.ets(wavy(40), **known(*model))
    result, paths = fit.forecast(10).table, fit.simulate(10, 20_000, seed=1).y.to_numpy().reshape(-1, 10)
    for level in 80, 95:
        low, high = result[f"forecast-lo-{level}"].to_numpy(), result[f"forecast-hi-{level}"].to_numpy()
        assert_allclose(
            np.ptp(np.quantile(paths, [0.5 - level / 200, 0.5 + level / 200], axis=0), axis=0), high - low, rtol=0.05
        )
        assert_allclose(((paths > low) & (paths < high)).mean(axis=0), level / 100, atol=0.02)


def test_estimated_intervals_cover_data_from_the_model():
    paths = fastes.ets(wavy(40), **known(*"AAA")).simulate(206, 300, seed=0).y.to_numpy().reshape(300, -1)
    result = fastes.ets(table(paths[:, :200]), **named(*"AAA"), period=4).forecast(6)
    scores = fastes.accuracy(result, table(paths), overall=True)
    assert_allclose(scores[["coverage-80", "coverage-95"]].iloc[0], [0.8, 0.95], atol=0.04)


def test_bootstrapped_paths_reuse_the_errors_and_the_seed():
    fit = fastes.ses(wavy(12))
    paths, errors = fit.simulate(1, 200, seed=5, errors="bootstrap"), fit.components.residual
    assert_allclose(np.unique(paths.y), np.sort(fit.components.level.iloc[-1] + errors - errors.mean()))
    assert_frame_equal(paths, fit.simulate(1, 200, seed=5, errors="bootstrap"))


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
    with pytest.raises(ValueError, match="twice"):
        free.update(pd.Series([1.0], [39]))
    with pytest.warns(fastes.SeriesWarning, match="'c' is new"):
        assert list(direct.update(table({"c": wavy(5)}, freq="QS")).summary.status) == ["ok", "ok", "failed"]


def test_transforms_fit_on_their_scale_and_forecast_on_the_data_s():
    y = np.exp(wavy() / 20)
    for transform, forward, back in (
        ("log", np.log, np.exp),
        (0.5, lambda y: 2 * np.sqrt(y) - 2, lambda z: (z / 2 + 1) ** 2),
    ):
        ours, direct = fastes.holt_winters(y, period=4, transform=transform), fastes.holt_winters(forward(y), period=4)
        assert_allclose(ours.forecast(5).table.iloc[:, 1:], back(direct.forecast(5).table.iloc[:, 1:]), rtol=1e-4)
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


@pytest.mark.parametrize("function", [fastes.holt_winters, fastes.ets])
@pytest.mark.parametrize("phase", [0, 1, 3])
def test_a_phase_never_seen_stays_in_scale(function, phase):
    y = wavy(61)
    y[1 + phase :: 4] = np.nan
    assert_allclose(function(y, period=4).forecast(4).table.forecast, 130, rtol=0.25)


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


def test_a_season_that_could_not_be_tried_is_reported():
    summary = fastes.ets(table([wavy(8), wavy(30)]), period=4).summary
    assert list(summary.status) == ["fallback", "ok"]
    assert "season" in summary.reason[0]


def test_a_transform_that_leaves_nothing_to_multiply_names_the_callers_value():
    with pytest.raises(ValueError, match=r"is 0\.5 at 0, .* needs values above 1"):
        fastes.holt_winters([0.5, 2, 3, 4] * 4, seasonal="mul", period=4, transform="log")
    with pytest.raises(ValueError, match=r"is 0\.5 at 60, .* needs values above 1"):
        fastes.holt_winters(wavy(), seasonal="mul", period=4, transform="log").update([0.5])


@pytest.mark.parametrize("seed", [1.5, -1, "7"])
def test_a_bad_seed_is_explained(seed):
    with pytest.raises(ValueError, match="seed must be a whole number"):
        fastes.ses(wavy()).simulate(2, seed=seed)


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
