"""The arguments of `forecast`."""

import pytest
from samples import wavy

import fastes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "from 1 to 100,000"),
        ({"horizon": 10**9}, "from 1 to 100,000"),
        ({"level": 0.95}, "per cent"),
        ({"method": "arima"}, "one of blend"),
        ({"method": "seasonal_naive"}, "Pass period="),
        ({"period": [7, 0]}, "period must be"),
        ({"window": 3}, "moving_average"),
        ({"params": {"alpha": 2}}, "between 0 and 1"),
        ({"params": {"alpha": 0.2, "gamma": 0.1}}, "no period"),
        ({"gaps": "drop"}, "'zero', 'missing'"),
    ],
)
def test_bad_requests_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        fastes.forecast(wavy(), **{"horizon": 4, **options})
