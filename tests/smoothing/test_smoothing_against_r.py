"""The recursion in Winters' convention, and the simple initial states, against R."""

from forecasts import BANDS
from models import KINDS
from numpy.testing import assert_allclose
from reference import assert_replays, for_each_case, series

import fastes


def smoothed(y, case, **options):
    parameters = {name: case[name] for name in ("period", "alpha", "beta", "gamma")}
    return fastes.holt_winters(y, KINDS[case["trend"]], KINDS[case["season"]], **parameters, **options)


@for_each_case("holt_winters")
def test_winters_convention_is_that_of_r(case):
    y = series(case["data"])[case["skipped"] :]
    assert_replays(smoothed(y, case, initial=case["initial"], convention="winters"), case)


@for_each_case("simple")
def test_simple_initial_states_are_those_of_r(case):
    fit = smoothed(series(case["data"]), case, initial="simple")
    assert_replays(fit, case)
    if "bounds" in case:
        assert_allclose(fit.forecast(4).table[BANDS].drop(columns="forecast").T, case["bounds"], rtol=1e-9)
