"""The short way to a panel, against the long one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal

from fastes.data.panel import as_panel
from fastes.data.reading import read_plain_array
from fastes.data.rows import Names


def contents(panel):
    return vars(panel) | {"calendar": vars(panel.calendar), "failures": vars(panel.failures)}


@given(
    st.sampled_from([2, 3, 4, 33, 2030, 30_000, 270_000]),
    st.sampled_from(["f8", "f4", ">f8", "i8", "u1"]),
    st.sampled_from([None, "zero", "missing"]),
)
def test_it_is_the_usual_panel_and_owns_its_values(length, dtype, gaps):
    data = (np.arange(2 * length) % 7).astype(dtype)[::2]
    panel = read_plain_array(data, Names(), gaps)
    assert_equal(contents(panel), contents(as_panel(data, gaps=gaps)))
    assert not np.shares_memory(panel.values, data)


@pytest.mark.parametrize(
    "data",
    [np.array([np.nan, 1, 2]), np.array([1, np.inf]), np.ones(1), np.ones((2, 2)), np.ma.ones(3), np.array(["1", "2"])],
)
def test_whatever_needs_looking_into_goes_the_long_way(data):
    assert read_plain_array(data, Names(), None) is None
