"""Averages of methods, and corrections by an AR model of the errors."""

import numpy as np
from forecasts import bands, points
from numpy.testing import assert_allclose
from samples import wavy

import fastes


def test_an_ar_model_of_the_errors_corrects_the_forecast():
    y = 50 + np.convolve(np.random.default_rng(0).normal(size=220), 0.8 ** np.arange(21), "valid")
    errors = list(y - y.mean())
    c0, c1, c2 = np.correlate(errors, errors, "full")[199:202]
    weights = np.linalg.solve([[c0, c1], [c1, c0]], [c1, c2])
    for _ in range(4):
        errors.append(weights @ errors[:-3:-1])
    assert_allclose(points(y, 4, method="mean", ar=2), y.mean() + np.array(errors[-4:]))


def test_a_correction_that_cannot_be_made_is_reported():
    summary = fastes.forecast(wavy(), 2, method=lambda y, _: y[-1], ar=2).summary
    assert summary.status[0] == "fallback" and "not corrected" in summary.reason[0]
    assert fastes.forecast(wavy(), 2, method="naive", ar=2).summary.status[0] == "ok"


def test_a_correction_moves_the_intervals_and_the_fitted_values():
    y = 50 + np.convolve(np.random.default_rng(0).normal(size=220), 0.8 ** np.arange(21), "valid")
    errors = y - y.mean()
    weight = errors[1:] @ errors[:-1] / (errors @ errors)
    shifts = errors[-1] * weight ** np.arange(1, 5)
    assert_allclose(bands(y, 4, method="mean", ar=1), bands(y, 4, method="mean") + shifts[:, None])
    assert_allclose(fastes.forecast(y, 4, method="mean", ar=1).fitted.fitted[1:], y.mean() + weight * errors[:-1])


def test_a_list_of_methods_averages_their_bounds_and_fitted_values():
    naive, drift, both = (fastes.forecast(wavy(), 4, method=each) for each in ("naive", "drift", ["naive", "drift"]))
    assert_allclose(both.table, (naive.table + drift.table) / 2)
    assert_allclose(both.fitted, (naive.fitted + drift.fitted) / 2)
