"""Series borrow from their pool, as far as it is alike."""

import numpy as np
import pandas as pd
import pytest
from demand import ELASTICITY, PROMOTION, REGRESSORS, coverage, hold_out, long_table, relative_error, rows_of, shop

import fastes

WEEKS = pd.date_range("2021-01-04", periods=182, freq="W-MON")


def seasonal(phases, seed=0):
    mean = 80 * np.exp(0.6 * np.sin(2 * np.pi * (WEEKS.day_of_year.to_numpy() / 365 + np.array(phases)[:, None])))
    return long_table(WEEKS, np.random.default_rng(seed).poisson(mean) * 1.0, mean=mean)


def errors(table, series, horizon, pool, **options):
    """Of these series, alone and in their pool."""
    history, future = hold_out(table, horizon)
    options |= {"future": future} if "regressors" in options else {}
    tables = (fastes.forecast(history, horizon, pool=each, **options).table for each in (False, pool))
    chosen = future.unique_id.isin(series)
    return [relative_error(each.forecast[chosen], future["mean"][chosen]) for each in tables]


def test_young_series_borrow_the_year_of_their_own_group():
    table = seasonal([0, 0.5] * 10).assign(group=lambda table: table.unique_id % 2)
    alone, pooled = errors(table[(table.unique_id > 3) | (table.ds >= WEEKS[-40])], range(4), 26, "group")
    assert pooled < min(0.13, alone / 2)


def test_young_series_borrow_effects_that_they_have_never_seen():
    table = shop(20)
    young = (table.unique_id == 0) & (table.ds < table.ds.iloc[-14])
    table = table[~young | (table.ds >= table.ds.iloc[-44])].copy()
    table.loc[young, ["y", "promotion", "display"]] = table.assign(
        y=table.baseline.round(), promotion=0.0, display="shelf"
    )[["y", "promotion", "display"]]
    history, future = hold_out(table, 14)
    result = fastes.forecast(history, 14, regressors=REGRESSORS, future=future.assign(promotion=1), pool=True)
    assert rows_of(result, "promotion")["size"].iloc[0] == pytest.approx(PROMOTION, rel=0.05)
    assert "its effect is the pool's" in result.summary.notes[0]


def test_a_young_series_borrows_its_first_christmas():
    dates = pd.date_range("2022-01-01", "2024-12-28")
    mean = np.tile(np.where((dates.month == 12) & (dates.day == 25), 20.0, 100), (10, 1))
    table = long_table(dates, np.random.default_rng(0).poisson(mean) * 1.0, mean=mean)
    alone, pooled = errors(table[(table.unique_id > 0) | (table.ds > "2024-09")], [0], 7, True, holidays="GB")
    assert pooled < min(0.07, alone / 2)


def test_sparse_series_get_better_effects_in_a_pool():
    history, future = hold_out(shop(200, 150, level=0.5), 7)
    options = {"regressors": REGRESSORS, "future": future, "method": "mean"}
    alone, pooled = (fastes.forecast(history, 7, pool=pool, **options) for pool in (False, True))
    misses = [np.abs(rows_of(result, "price")["size"] - ELASTICITY).mean() for result in (alone, pooled)]
    assert misses[1] < misses[0] / 3
    assert coverage(pooled, "price", ELASTICITY) > 0.9


def test_a_pool_of_unlike_years_does_no_harm():
    alone, pooled = errors(seasonal([0] * 14 + [0.2, 0.3, 0.4, 0.5, 0.5, 0.7]), range(14, 20), 26, True)
    assert pooled < alone + 0.02


def test_a_pool_of_unlike_effects_does_no_harm():
    table = shop(20)
    contrary = np.where(table.unique_id < 3, (0.7 / PROMOTION) ** table.promotion, 1)
    table = table.assign(y=table.y * contrary, mean=table["mean"] * contrary)
    alone, pooled = errors(table, range(3), 28, True, regressors=REGRESSORS)
    assert pooled < alone + 0.01


def test_one_pool_does_not_touch_another():
    table = seasonal([0, 0.5] * 4).assign(group=lambda table: table.unique_id % 2)
    both, one = (fastes.forecast(each, 8, pool="group").table for each in (table, table[table.group == 0]))
    assert both.forecast[both.unique_id % 2 == 0].tolist() == one.forecast.tolist()
