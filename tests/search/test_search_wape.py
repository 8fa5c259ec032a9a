"""WAPE: all of a unit's errors over all its actuals."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import table, wavy

import fastes

MODEL = ["trend", "seasonal", "alpha", "beta", "gamma", "phi"]
SEARCH = {"period": 4, "metric": "wape", "alpha": [0.1, 0.6], "beta": 0.1, "gamma": 0.2, "phi": 0.9, "top": None}


def errors_and_volumes(y, model):
    """Each of three windows of four steps."""
    initial, sums = oracle.heuristic(y[:-12], *model[:2], 4), []
    for origin in range(len(y) - 12, len(y), 4):
        actual, forecast = y[origin : origin + 4], oracle.smooth(y[:origin], *model, initial, 4)[origin:]
        sums.append((np.nansum(np.abs(actual - forecast)), np.nansum(np.abs(actual))))
    return np.transpose(sums)


def assert_matches_oracle(series, search):
    sums = [sum(errors_and_volumes(y, model) for y in series) for model in search.leaderboard[MODEL].to_numpy()]
    errors, volumes = np.swapaxes(sums, 0, 1)
    assert_allclose(search.leaderboard.score, 100 * errors.sum(axis=1) / volumes.sum(axis=1), rtol=1e-9)
    assert_allclose(search.window_scores.score, np.ravel(100 * errors / np.where(volumes, volumes, np.nan)), rtol=1e-9)


@given(st.integers(0, 1000), st.integers(0, 2))
def test_a_series_with_negatives_a_gap_and_a_window_of_zeros(seed, window):
    y = wavy(40, seed=seed) - 105
    y[28 + 4 * window :][:4], y[33] = 0, np.nan
    search = fastes.grid_search(y, 4, windows=3, **SEARCH)
    assert_matches_oracle([y], search)
    errors, volumes = errors_and_volumes(y, ("none", "none", 1, 0, 0, 1))
    assert_allclose(search.best.naive_score, 100 * errors.sum() / volumes.sum())


def test_a_pool_weighs_by_volume_and_counts_the_errors_of_a_dead_series():
    series = [wavy(40), 100 * wavy(33, seed=1), np.full(40, 7.0), np.r_[wavy(28, seed=2), np.zeros(12)]]
    search = fastes.grid_search(table(series), 4, windows=3, pool=True, **SEARCH)
    assert_matches_oracle(series, search)
    errors, volumes = errors_and_volumes(series[0], search.leaderboard[MODEL].to_numpy()[0])
    assert_allclose(search.best.score[0], 100 * errors.sum() / volumes.sum())
    assert search.best[["score", "naive_score"]].isna().to_numpy().tolist() == [[False] * 2] * 3 + [[True] * 2]
    assert np.isfinite(search.forecast().table.filter(like="forecast")).all(axis=None)


@pytest.mark.parametrize("pool", [False, "shop"])
def test_a_unit_with_only_zeros_fails_alone(pool):
    data = table([wavy(40), np.r_[wavy(28), np.zeros(12)]]).assign(shop=lambda rows: rows.unique_id)
    with pytest.warns(fastes.SeriesWarning, match='only zeros.*metric="mae"'):
        search = fastes.grid_search(data, 4, windows=3, pool=pool, **SEARCH)
    assert list(search.best.status) == ["ok", "failed"]
    assert_allclose(search.best.score[0], fastes.grid_search(wavy(40), 4, windows=3, **SEARCH).best.score[0])
    with pytest.raises(ValueError, match="only zeros"):
        fastes.grid_search(data[40:], 4, windows=3, pool=pool, **SEARCH)
