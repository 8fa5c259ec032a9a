"""The methods that statsforecast defines alike."""

import numpy as np
from forecasts import points
from numpy.testing import assert_allclose
from reference import for_each_case


@for_each_case("statsforecast")
def test_forecasts_are_those_of_statsforecast(case):
    """Its Theta is estimated by another search, so it stops at slightly other parameters."""
    found = points(np.array(case["y"], float), 6, method=case["method"], period=12)
    assert_allclose(found, case["forecast"], rtol=2e-3 if case["method"] == "theta" else 1e-12)
