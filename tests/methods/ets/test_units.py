"""A fit's intervals, likelihood and choice of model do not depend on the data's unit, however extreme."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import table, wavy

import fastes

Y = wavy(60) + np.random.default_rng(1).normal(0, 1.5, 60).cumsum()
FITS = {
    "automatic": lambda data: fastes.ets(data, period=4),
    "additive": lambda data: fastes.ets(data, "add", "add", "add", period=4),
    "relative": lambda data: fastes.ets(data, "mul", "add", "mul", period=4),
    "simulated": lambda data: fastes.holt_winters(data, "mul", "mul", period=4),
    "level": fastes.ses,
}


def numbers(frame):
    return frame.filter(regex="forecast|^y$").to_numpy(float)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("name", FITS)
def test_a_forecast_keeps_its_intervals_at_any_scale(name, scale):
    usual, scaled = (FITS[name](table([Y * k, Y])).forecast(6) for k in (1, scale))
    assert_allclose(numbers(scaled.table)[:6] / scale, numbers(usual.table)[:6], rtol=1e-4)
    assert_allclose(numbers(scaled.total())[0] / scale, numbers(usual.total())[0], rtol=1e-4)
    assert (numbers(scaled.table)[6:] == numbers(usual.table)[6:]).all()
    assert list(scaled.summary.status) == ["ok", "ok"]
