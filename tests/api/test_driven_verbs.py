"""`grid_search` and the fitted models, with regressors, holidays, events, exclusions and pools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fastes

DAYS, AHEAD = 420, 14
DRIVERS = {"regressors": ["promo", "shelf", "open"], "holidays": "US", "exclude": "out"}
SMALL = {"alpha": [0.05, 0.5], "gamma": [0.05], "trend": None, "windows": 3}


@pytest.fixture(scope="module")
def shops():
    """Three shops, of which the last is young. A promotion doubles sales, and the last rows are a plan."""
    random, parts = np.random.default_rng(0), []
    for name, first in ("a", 0), ("b", 0), ("c", DAYS - 45):
        steps = np.arange(DAYS + AHEAD)
        promo, is_open, out = random.random(len(steps)) < 0.25, steps % 11 != 4, steps % 37 == 8
        shelf = random.choice(["low", "top"], len(steps), p=[0.7, 0.3])
        y = 100 * (1 + promo) * np.where(shelf == "top", 1.3, 1) * is_open * random.normal(1, 0.02, len(steps))
        columns = {"y": np.where(steps < DAYS, np.where(out, 1, y), np.nan), "promo": promo, "shelf": shelf}
        dates = pd.date_range("2023-01-01", periods=len(steps))
        parts.append(pd.DataFrame({"unique_id": name, "ds": dates, **columns, "open": is_open, "out": out})[first:])
    table = pd.concat(parts, ignore_index=True)
    table.loc[~table["open"] & table["y"].notna(), "y"] = 0
    return table


def past(shops):
    return shops.dropna(subset="y")


def plan(shops):
    return shops[shops["y"].isna()].drop(columns=["y", "out"]).reset_index(drop=True)


@pytest.mark.parametrize("pool", [False, True])
def test_a_search_forecasts_as_its_saved_winners_do(shops, pool):
    search = fastes.grid_search(shops, AHEAD, **SMALL, **DRIVERS, pool=pool)
    found, expected = search.forecast(top=1), fastes.forecast(shops, AHEAD, params=search.best, **DRIVERS, pool=pool)
    assert_frame_equal(found.table, expected.table)
    assert_frame_equal(found.effects, expected.effects)
    assert_frame_equal(found.fitted, expected.fitted)
    assert (search.best["score"][:2] < 5).all()  # The noise alone gives 1.6, and promotions about 50.
    coming = plan(shops)[: 2 * AHEAD]
    truth = 100 * (1 + coming["promo"]) * np.where(coming["shelf"] == "top", 1.3, 1) * coming["open"]
    np.testing.assert_allclose(search.forecast().table["forecast"][: 2 * AHEAD], truth, rtol=0.07)


@pytest.mark.parametrize("pool", [False, True])
def test_later_values_do_not_reach_the_first_window(shops, pool):
    def first_window(table):
        scores = fastes.grid_search(table, AHEAD, **SMALL | {"alpha": 0.1}, seasonal=None, **DRIVERS, pool=pool)
        return scores.window_scores.query("window == 1")

    later = shops["ds"] >= shops["ds"].min() + pd.Timedelta(days=DAYS - 2 * AHEAD)
    changed = shops.assign(y=shops["y"].mask(later & shops["promo"], 5 * shops["y"]))
    assert len(first_window(shops))
    assert_frame_equal(first_window(changed), first_window(shops))


def test_a_pool_alone_only_ranks_the_sets(shops):
    data, one_set = past(shops), {"alpha": 0.1, "trend": None, "seasonal": None}
    pooled, apart = (fastes.grid_search(data, AHEAD, **one_set, pool=pool).forecast(top=1) for pool in (True, False))
    assert_frame_equal(pooled.table, apart.table)


@pytest.mark.parametrize("name", ["ses", "holt", "holt_winters", "ets"])
def test_a_fit_forecasts_as_its_method_does(shops, name):
    fit = getattr(fastes, name)(shops, **DRIVERS, pool=True)
    expected = fastes.forecast(shops, 7, method=name, **DRIVERS, pool=True)
    assert_frame_equal(fit.forecast(7).table, expected.table)
    assert_frame_equal(fit.components[list(expected.fitted)], expected.fitted, atol=1e-3)


@pytest.mark.parametrize("verb", [fastes.ses, lambda data, **drivers: fastes.grid_search(data, 7, **SMALL, **drivers)])
def test_the_future_may_come_with_the_data_the_call_or_the_forecast(shops, verb):
    expected, bare = verb(shops, **DRIVERS).forecast(AHEAD).table, verb(past(shops), **DRIVERS)
    assert_frame_equal(verb(past(shops), future=plan(shops), **DRIVERS).forecast(AHEAD).table, expected)
    with pytest.raises(ValueError, match="has no row of regressors for 2024-02-25"):
        bare.forecast(AHEAD)
    assert_frame_equal(pickle.loads(pickle.dumps(bare)).forecast(AHEAD, future=plan(shops)).table, expected)
    for drivers in {}, {"holidays": "US"}:
        with pytest.raises(ValueError, match="Name them with regressors="):
            verb(past(shops), **drivers).forecast(AHEAD, future=plan(shops))


def test_a_later_future_may_bring_a_new_category(shops):
    future = plan(shops).replace({"shelf": {"low": "aisle"}})
    found = fastes.ses(past(shops), **DRIVERS).forecast(AHEAD, future=future)
    expected = fastes.forecast(past(shops), AHEAD, method="ses", future=future, **DRIVERS)
    assert_frame_equal(found.table, expected.table)
    assert found.summary["notes"].str.contains("is new to it").all()


def test_paths_carry_the_effects(shops):
    fit = fastes.ses(shops, **DRIVERS)
    means = fit.simulate(AHEAD, 400, seed=0).groupby(["unique_id", "ds"])["y"].mean()
    np.testing.assert_allclose(means, fit.forecast(AHEAD).table["forecast"], rtol=0.02)
    with pytest.warns(fastes.SeriesWarning, match="'a' has no row of regressors"):
        paths = fit.simulate(AHEAD, future=plan(shops)[1:])
    assert set(paths["unique_id"]) == {"b", "c"}


def test_components_and_plots_show_the_data_as_given(shops):
    fit = fastes.ses(shops, **DRIVERS)
    own = fit.components_of([1])
    np.testing.assert_array_equal(own["y"], past(shops).query("unique_id == 'b'")["y"])
    assert own["residual"].abs().median() < 3
    np.testing.assert_array_equal(fit.plot(series="b").axes[0].lines[0].get_ydata(), own["y"])


def test_a_bad_series_leaves_the_others_as_they_were(shops):
    bad = past(shops)[:3].assign(unique_id="z")
    with pytest.warns(fastes.SeriesWarning):
        found = fastes.grid_search(pd.concat([shops, bad]), AHEAD, **SMALL, **DRIVERS)
    expected = fastes.grid_search(shops, AHEAD, **SMALL, **DRIVERS)
    np.testing.assert_array_equal(found.best["score"], [*expected.best["score"], np.nan])
