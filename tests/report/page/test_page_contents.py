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
from fastes.report.page.document import order_by_importance
from fastes.report.page.encoding import LONGEST_NAME, as_json, decimals_for, json_rounded, shorten

LIMIT = 10_000_000


@pytest.fixture
def written(tmp_path):
    def write(result, previous=None):
        result.report(path := tmp_path / "plan.html", previous)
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


def test_a_hierarchys_levels_are_crossed():
    result = fastes.forecast(shops(), 1, method="naive", hierarchy=[["region"], ["region", "town"], ["family"]])
    assert page_levels(result)[4:] == [["region", "family"], ["region", "town", "family"]]


@pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")
def test_the_parts_of_every_sum_add_up_with_late_ended_and_failed_series_and_limits(written):
    table = shops().query(
        "(unique_id != 'sku_02' or ds <= '2024-01-01') and (unique_id != 'sku_03' or ds < '2024-06-20')"
    )
    table.loc[table.unique_id == "sku_04", "y"] = np.nan
    events = pd.DataFrame({"event": "fair", "ds": pd.date_range("2022-03-07", periods=12, freq="77D")})
    table.loc[table.ds.isin(events.ds), "y"] *= 3
    _, data = written(fastes.forecast(table, 8, events=events, upper=300))
    entries = [each for each in data["entries"] if "failure" not in each]
    assert len(entries) > 40 and all(entries[0]["parts"])
    for entry in entries:
        assert sum(entry["partTotals"]) == pytest.approx(entry["totals"][0], abs=1e-6)
        added = np.sum([part for part in entry["parts"] if part] or [0], axis=0)
        assert np.abs(added - entry["steps"][0]).max() <= 2.5 * 10.0 ** -entry["decimals"]


def test_drivers_beyond_the_colours_are_summed(written):
    table = fastes.datasets.grocery()
    noise = {f"x{k}": np.random.default_rng(k).normal(size=len(table)) for k in range(5)}
    result = fastes.forecast(table.assign(**noise), 28, method="naive", regressors=[*noise, "price", "promotion"])
    _, data = written(result)
    assert {"price", "promotion", "Other drivers"} < set(data["about"]["drivers"]) and len(
        data["about"]["drivers"]
    ) == 5
    assert sum(data["entries"][0]["partTotals"][:-1]) == pytest.approx(result.table.forecast.sum(), rel=0.01)


@pytest.mark.parametrize(
    "times",
    [
        np.arange(60),
        np.arange(1950, 2010),
        [100 * year + month for year in range(2015, 2020) for month in range(1, 13)],
        pd.period_range("2000Q1", periods=60, freq="Q"),
        pd.date_range("2020-01-01", periods=60, freq="MS"),
        pd.date_range("2024-03-29", periods=60, freq="h", tz="America/Denver"),
        pd.date_range("2024-03-29", periods=60, tz="Europe/Rome"),
    ],
)
def test_an_exception_is_marked_on_any_kind_of_time(written, times):
    values = np.random.default_rng(0).normal(2000, 30, 60)
    values[41] = 20_000
    _, data = written(fastes.forecast(pd.DataFrame({"ds": times, "y": values}), 3))
    assert [[data["words"][flag], *span] for flag, *span in data["entries"][0]["marks"]] == [["outlier", 41, 41]]


def test_a_long_horizon_is_compared_with_the_same_months_a_year_earlier(written):
    values = np.tile(np.arange(1, 13) * 100.0, 3)
    table = pd.DataFrame({"ds": pd.date_range("2020", periods=36, freq="MS"), "y": values})
    _, data = written(fastes.forecast(table, 18, method="seasonal_naive"))
    [found] = data["entries"][0]["comparisons"]
    assert data["about"]["comparisons"] == ["A year earlier"]
    assert found["steps"] == [*values[:12], *[None] * 6]
    assert (found["before"], found["now"], found["stepCount"]) == (7800, 7800, 12)


def test_the_dates_of_each_kind_of_exception_are_marked(written):
    """The marks are read from the sentences, so this fails if one is reworded in a way that loses its dates."""
    values = np.random.default_rng(0).normal(2000, 30, (6, 120))
    values[0, 112:] *= 2
    values[1, 110:114] = values[2, 60:] = 0
    values[3, :114] = values[4, 100:] = np.nan
    values[5, -1] = 500
    days = pd.date_range("2024", periods=120)
    table = pd.DataFrame({"unique_id": np.repeat([*"abcdef"], 120), "ds": np.tile(days, 6), "y": values.ravel()})
    _, data = written(fastes.forecast(table.dropna(), 3, method="ses"))
    marks = [(data["words"][flag], *span) for each in series_in(data).values() for flag, *span in each["marks"]]
    assert set(marks) >= {
        ("step", 112, 112),
        ("stock-out", 110, 113),
        ("dead", 59, 59),
        ("new", 0, 0),
        ("stale", 99, 99),
        ("part-filled", 119, 119),
    }


@pytest.mark.parametrize(("header", "is_found"), [("Bezeichnung", True), ("Family", False)])
def test_a_description_is_known_by_having_words_for_each_item(written, header, is_found):
    table = fastes.datasets.skus(12, 4)
    store, item = np.divmod(table.pop("unique_id").cat.codes, 6)
    table = table.assign(Store=store, Item=item, **{"Store / Item": store.astype(str) + " / " + item.astype(str)})
    table[header] = "Spade " + (item if is_found else item // 3).astype(str)
    about = written(fastes.forecast(table, 1, method="naive", id_col="Store / Item"))[1]["about"]
    assert about["description"] == (about["labels"].index(header) if is_found else None)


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
        fastes.forecast(shops(), 3).report(path, previous=tmp_path / "absent.csv")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ValueError, match=r"needs the extra fastes\[report]"):
        fastes.forecast([1, 2, 3], 1).report(tmp_path / "plan.html")
