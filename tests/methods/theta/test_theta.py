"""Theta, against its textbook form: simple smoothing plus a share of the slope."""

import numpy as np
import pytest
from forecasts import points
from numpy.testing import assert_allclose
from samples import wavy
from statsmodels.tsa.seasonal import seasonal_decompose

import fastes


def oracle(y, alpha, horizon):
    """The least squared error at this alpha, and its forecasts. The drift is taken out first and put back last."""
    times, known = np.arange(len(y) + horizon), ~np.isnan(y)
    line = times * np.polyfit(times[: len(y)][known], y[known], 1)[0] / 2

    def levels(initial):
        found = [initial]
        for value in y - line[: len(y)]:
            found.append(found[-1] if np.isnan(value) else alpha * value + (1 - alpha) * found[-1])
        return np.r_[found, [found[-1]] * (horizon - 1)] + line

    zero, unit = levels(0)[: len(y)][known], levels(1)[: len(y)][known]
    (initial,), (squares,), *_ = np.linalg.lstsq((unit - zero)[:, None], y[known] - zero, rcond=None)
    return squares, levels(initial)[len(y) :]


@pytest.mark.parametrize("seed", range(6))
def test_alpha_is_the_best_and_the_forecast_follows_from_it(seed):
    random = np.random.default_rng(seed)
    y = 100 + random.normal(0.5, 2, 40).cumsum() + random.normal(0, seed, 40)
    y[[7, 8, 39][:seed]] = np.nan
    result = fastes.forecast(y, 5, method="theta")
    squares, expected = oracle(y, result.summary.alpha[0], 5)
    assert_allclose(result.table.forecast, expected)
    assert squares <= min(oracle(y, alpha, 5)[0] for alpha in np.linspace(0.1, 0.99, 90)) * (1 + 1e-6)
    assert_allclose((result.fitted.residual**2).sum(), squares)


@pytest.mark.parametrize(("shift", "kind"), [(0, "multiplicative"), (-110, "additive")])
def test_a_season_is_taken_out_and_put_back(shift, kind):
    y = wavy(50) + shift
    season = seasonal_decompose(y, kind, period=4).seasonal
    remove, restore = (np.subtract, np.add) if shift else (np.divide, np.multiply)
    expected = restore(points(remove(y, season), 8, method="theta"), season[-8:])
    assert_allclose(points(y, 8, method="theta", period=4), expected)
