"""What the report's file holds, and its size. These need no browser."""

import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shops import shops

import fastes
from fastes.report.aggregation_levels import page_levels
from fastes.report.page import write_page
from fastes.report.page.document import order_by_importance
from fastes.report.page.encoding import LONGEST_NAME, as_json, decimals_for, json_rounded, shorten

LIMIT = 10_000_000


@pytest.fixture
def written(tmp_path):
    def write(result):
        write_page(result, path := tmp_path / "plan.html")
        assert path.stat().st_size < LIMIT
        page = path.read_text("utf-8")
        return page, json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', page)[1])

    return write


def series_in(data):
    last = len(data["about"]["levels"]) - 1
    return {data["words"][each["labels"][0]]: each for each in data["entries"] if each["level"] == last}


def test_of_100000_series_it_holds_those_that_matter_and_totals_all(written):
    table = fastes.datasets.skus(100_000, 30)
    table["family"] = table.unique_id.cat.codes % 900
    small = table.groupby("unique_id", observed=True).y.sum().sort_values().index[50_000]
    table.loc[(table.unique_id == small) & (table.ds > "2022-05-01"), "y"] = 0
    page, data = written(result := fastes.forecast(table, 4, method="naive"))

    held, totals = series_in(data), result.total()
    assert {small, *totals.nlargest(1000, "forecast").unique_id} <= set(held)
    assert set(result.exceptions().unique_id.dropna()[:1000]) <= set(held)
    assert f"holds {len(held):,} of the 100,000 series" in page and f"leaves out {100_000 - len(held):,}." in page
    for level in 0, 1:
        sums = [each for each in data["entries"] if each["level"] == level]
        assert sum(each["totals"][0] for each in sums) == totals.forecast.sum()
        assert sum(each["seriesCount"] for each in sums) == 100_000


def test_long_names_and_many_columns_fit(written):
    table = fastes.datasets.skus(400, 3)
    names = np.array([f"{'😀' * 2000}{number}" for number in range(400)], object).repeat(3)
    _, data = written(fastes.forecast(table.assign(**{f"{'<' * 999}{k}": names for k in range(40)}), 2, method="naive"))
    assert 50 < len(series_in(data)) < 400


def test_long_series_horizons_and_many_intervals_fit(written):
    values = np.random.default_rng(0).normal(size=60 * 5000) * 1e9
    table = pd.DataFrame({"unique_id": np.arange(60).repeat(5000), "ds": np.tile(np.arange(5000), 60), "y": values})
    page, data = written(result := fastes.forecast(table, 3000, method="naive", level=[50, 60, 70, 80, 90]))
    assert 10 < len(series_in(data)) < 60
    assert data["entries"][0]["totals"][0] == pytest.approx(result.table.forecast.sum())
    assert "the last 2,000 steps" in page and "the first 2,000 steps" in page and "the 3 widest intervals" in page


def test_each_series_has_its_own_dates_and_values(written):
    table = fastes.datasets.skus(6, 30)
    week, number = table.groupby("unique_id", observed=True).cumcount(), table.unique_id.cat.codes
    table = table[week.between(number // 2, 29 - number % 3)]
    _, data = written(result := fastes.forecast(table, 3))
    assert len(series_in(data)) == 6
    for name, entry in series_in(data).items():
        history, future = (each[each.unique_id == name] for each in (table, result.table))
        assert pd.to_datetime(data["axes"][entry["axis"]]["times"], unit="s").tolist() == [*history.ds, *future.ds]
        assert entry["history"] == history.y.tolist()
        assert entry["steps"][0] == pytest.approx(future.forecast.tolist(), abs=0.5)


def test_several_id_columns_and_empty_labels(written):
    table = shops().assign(item=lambda rows: rows.unique_id.str[4:].astype(int) % 6).drop(columns="unique_id")
    _, data = written(fastes.forecast(table.replace({"Tea": None}), 3, id_col=["town", "item"]))
    assert data["about"]["levels"][-1] == {"by": [0, 1], "settled": [0, 1, 2, 3], "count": 24}
    assert "(empty)" in data["words"]


def test_without_a_hierarchy_wide_columns_and_crossed_pairs_are_levels():
    table = fastes.datasets.skus(600, 4)
    number = table.unique_id.cat.codes
    table = table.assign(state=number // 300, town=number // 10, kind=number % 2, price=number // 100 * 1.5)
    levels = page_levels(fastes.forecast(table, 1, method="naive"))
    assert levels == [[], ["state"], ["kind"], ["town"], ["state", "kind"], ["kind", "town"]]


def test_the_total_is_first_and_size_and_impact_take_turns():
    order = order_by_importance([np.ones(1), np.array([1.0, 9, 8, 7, 2])], np.array([5, -np.inf, -np.inf, -np.inf, 3]))
    assert order == [(0, 0), (1, 0), (1, 1), (1, 2), (1, 4), (1, 3)]


@given(st.text(st.characters(), max_size=400) | st.just("</script><!--"))
def test_any_text_is_safe_inside_a_script(text):
    packed = as_json(short := shorten(text))
    assert "<" not in packed and packed.isascii() and len(short) <= LONGEST_NAME
    assert json.loads(packed).encode("utf-16", "surrogatepass") == short.encode("utf-16", "surrogatepass")


@given(st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 3)), min_size=2), st.integers(-200, 200))
def test_rounding_does_not_show_in_a_chart(values, power):
    values = np.array(values) * 10.0**power
    errors = np.array(json_rounded(values, decimals_for(values[:-1], values[-1:])), float) - values
    assert np.abs(errors).max() <= max(0.005 * (np.ptp(values) or abs(values[0])), 2e-6 * np.abs(values).max())


def test_a_failure_leaves_the_old_report(tmp_path):
    (path := tmp_path / "plan.html").write_text("old")
    with pytest.raises(ValueError, match=r"absent\.csv"):
        write_page(fastes.forecast(shops(), 3), path, previous=tmp_path / "absent.csv")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("module", ["bokeh.resources", "jinja2"])
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=r"needs the extra fastes\[report]"):
        write_page(fastes.forecast([1, 2, 3], 1), tmp_path / "plan.html")
