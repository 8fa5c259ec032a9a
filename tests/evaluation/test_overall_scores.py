"""The overall scores of a backtest that runs in parts, from each part's sums."""

import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes
from fastes.evaluation.accuracy import backtest_sums
from fastes.evaluation.scores import overall_scores


@pytest.fixture
def data():
    return table({name: wavy(30 + 4 * seed, seed=seed) * (1 + seed) for seed, name in enumerate("abcd")}, freq="QS")


@pytest.fixture
def rows(data):
    return fastes.backtest(data, 4, ["naive", "mean"], windows=3, level=80, quantiles=0.9)


def in_parts(rows, *parts):
    """The sums travel between processes. Each part is a filter of one backtest, so each has all its seconds."""
    sums = [pickle.loads(pickle.dumps(backtest_sums(rows[rows.unique_id.isin(list(part))]))) for part in parts]
    scores = overall_scores(sums)
    return scores.assign(seconds=scores.seconds / len(parts))


@pytest.mark.parametrize("parts", [["abcd"], ["a", "bcd"], ["d", "b", "ac"]])
def test_parts_add_up_to_the_whole(rows, parts):
    rows.loc[5, "naive"] = np.nan
    assert_frame_equal(in_parts(rows, *parts), fastes.accuracy(rows, overall=True), rtol=1e-12)


def test_a_part_in_which_a_method_failed_counts_for_no_method(rows):
    rows.loc[rows.unique_id == "a", "mean"] = np.nan
    expected = fastes.accuracy(rows[rows.unique_id != "a"], overall=True)
    assert_frame_equal(in_parts(rows, "a", "bcd"), expected, rtol=1e-12)
    assert_frame_equal(fastes.accuracy(rows, overall=True), expected, rtol=1e-12)


def test_methods_with_no_row_in_common_are_scored_on_their_own(rows):
    rows.loc[rows.unique_id == "a", "mean"] = rows.loc[rows.unique_id != "a", "naive"] = np.nan
    with pytest.warns(fastes.SeriesWarning, match="each is scored on its own rows"):
        found = in_parts(rows, "a", "bcd")
    with pytest.warns(fastes.SeriesWarning, match="each is scored on its own rows"):
        assert_frame_equal(found, fastes.accuracy(rows, overall=True), rtol=1e-12)


def test_one_warning_counts_the_series_of_all_parts(data):
    data.loc[data.groupby("unique_id").tail(1).index[:3], "y"] = 0
    with pytest.warns(fastes.SeriesWarning, match="NaN for 3 series with an actual of zero") as caught:
        in_parts(fastes.backtest(data, 4, "naive", windows=1), "a", "bcd")
    assert len(caught) == 1
