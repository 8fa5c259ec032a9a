"""What cannot hold a series' squares refuses that series, and keeps the right answer for the others."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastes

CALLS = {
    "search": lambda data: fastes.grid_search(data, 3).forecast(),
    "ar": lambda data: fastes.forecast(data, 3, method="ses", ar=2),
    "params": lambda data: fastes.forecast(data, 3, params={"alpha": 0.3}),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_series_past_the_limit_fails_alone(call, scale):
    y = fastes.datasets.air_passengers()
    with pytest.warns(fastes.SeriesWarning, match="too large or too small"):
        result = call(pd.DataFrame({"a": y, "b": y * scale, "c": y * 0}))
    assert (result.summary.status == "failed").tolist() == [False, True, False]
    assert_allclose(result.table.filter(like="forecast")[:3], call(y).table.filter(like="forecast"))
