"""The blend's fitted values are one-step predictions, in the data's units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import table, wavy

import fastes

STEPS = np.arange(96)


def fitted(y, **options):
    return fastes.forecast(y, 4, **options).fitted.fitted.to_numpy()


@pytest.mark.parametrize(
    "y",
    [
        3 + 2.0 * STEPS,
        np.resize([10.0, 20, 30, 40], 96),
        np.resize([-10.0, 20, -30, 40], 96) + STEPS,
        np.resize([0.7, 1.1, 0.9, 1.3], 96) * 50 * 1.02**STEPS,
    ],
    ids=["line", "season", "line and season", "growing season"],
)
def test_a_series_without_noise_is_fitted_closely_even_in_a_gap(y):
    assert_allclose(fitted(np.where(STEPS == 50, np.nan, y), period=4), y, rtol=0.001, atol=0.1)


def test_the_signal_is_fitted_and_the_noise_is_left():
    noisy, signal = np.array([wavy(96, seed=seed) for seed in range(20)]), wavy(96, noise=0)
    found = fitted(table(noisy), period=4).reshape(noisy.shape)
    assert np.sqrt(np.mean((found - signal) ** 2)) < 1.15
    assert np.std(noisy - found) == pytest.approx(2, rel=0.1)


def test_a_random_walk_is_predicted_by_the_value_before():
    y = 100 + np.random.default_rng(0).normal(size=200).cumsum()
    found = fitted(y)[1:]
    assert np.abs(found - y[:-1]).mean() < 0.25 * np.abs(found - y[1:]).mean()
