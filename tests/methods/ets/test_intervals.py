"""Prediction intervals and simulated paths of fitted models."""

import numpy as np
import pytest
from models import known, named
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes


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


@pytest.mark.parametrize("seed", [1.5, -1, "7"])
def test_a_bad_seed_is_explained(seed):
    with pytest.raises(ValueError, match="seed must be a whole number"):
        fastes.ses(wavy()).simulate(2, seed=seed)


def test_relative_errors_are_bootstrapped_as_shares_of_the_prediction():
    fit = fastes.ets(wavy(12), **known(*"MNN"))
    shares = fit.components.residual / fit.components.fitted
    expected = fit.components.level.iloc[-1] * (1 + shares - shares.mean())
    assert_allclose(np.unique(fit.simulate(1, 200, seed=5, errors="bootstrap").y), np.sort(expected))
