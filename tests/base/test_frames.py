"""`frame` against pandas' own constructor."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from fastes.base.display import text_column
from fastes.base.frames import frame

CELLS = [
    np.array([0.5, np.nan, 2]),
    np.arange(6.0)[::2],
    np.arange(3),
    np.array([True, False, True]),
    np.arange(3).view("M8[s]"),
    np.arange(3).view("M8[ns]"),
    text_column(("a", "b", None), np.arange(3)),
    text_column((None, "b"), np.array([0, 1, 0])),
    pd.Categorical(["x", "y", "x"]),
    pd.array(["x", None, "z"], "string"),
    pd.array(["x", None, "z"], "string[pyarrow]"),
    np.array(["a", "b", "c"], object),
    pd.date_range("2020", periods=3, tz="UTC").array,
]


@given(st.lists(st.sampled_from(range(len(CELLS))), max_size=5), st.sampled_from([0, 1, 3]), st.booleans())
def test_it_is_the_table_that_pandas_builds(kinds, length, named):
    columns = {f"c{place}" if named else place: CELLS[kind][:length] for place, kind in enumerate(kinds)}
    assert_frame_equal(frame(columns), pd.DataFrame(columns), check_index_type=True)


@pytest.mark.parametrize("cells", CELLS)
def test_it_can_be_changed_like_any_other_and_spares_the_next(cells):
    ours, theirs = (build({"a": cells.copy(), "b": np.ones(3), "c": np.ones(3)}) for build in (frame, pd.DataFrame))
    for table in ours, theirs:
        table.loc[1, "b"] = 7
        table.columns.name = "changed"
        table.insert(1, "d", table.pop("c") * 2)
    assert_frame_equal(pickle.loads(pickle.dumps(ours)), theirs)
    assert frame({"a": cells, "b": np.ones(3), "c": np.ones(3)}).columns.name is None


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="same length"):
        frame({"a": np.ones(2), "b": np.ones(3)})
