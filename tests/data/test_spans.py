"""The shares of steps that straddle two periods, against a count of days."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastes.data.panel import as_panel
from fastes.results.spans import spans_of


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    ("width", "every", "code"), [(7, "month", "M"), (14, "quarter", "Q"), (30, "month", "M"), (2, "week", "W")]
)
def test_each_period_gets_its_days(width, every, code, zone):
    dates = pd.date_range("2023-01-04", periods=41, freq=f"{width}D", tz=zone)
    spans = spans_of(as_panel(pd.Series(1.0, dates[:20])), 20, None, every)
    days = pd.Series(pd.date_range(dates[20], dates[40], inclusive="left"))
    periods = days.groupby(days.dt.tz_localize(None).dt.to_period(code))
    steps = spans.ends - spans.firsts - (1 - spans.first_shares) - (1 - spans.last_shares)
    assert_allclose(steps * width, periods.size())
    assert list(pd.Index(spans.start)) == list(periods.min()) and list(pd.Index(spans.end)) == list(periods.max())


def test_numbered_weeks_start_on_monday():
    weeks = pd.DataFrame({"ds": np.arange(202401, 202421), "y": 1.0})
    spans = spans_of(as_panel(weeks), 2, None, "month")
    assert list(pd.Index(spans.start)) == list(pd.to_datetime(["2024-05-20", "2024-06-01"]))
