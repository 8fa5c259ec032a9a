"""The result of a forecast."""

import pickle

from pandas.testing import assert_frame_equal
from samples import wavy

import fastes


def test_a_result_survives_pickling():
    result = fastes.forecast(wavy(), 3, method=["blend", "naive"])
    copy = pickle.loads(pickle.dumps(result))
    for name in "table", "summary", "fitted":
        assert_frame_equal(getattr(copy, name), getattr(result, name))
