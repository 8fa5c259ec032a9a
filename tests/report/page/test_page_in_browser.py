"""The report as a planner uses it. Every test also fails on an error in the console, a dialog or a request."""

import numpy as np
import pandas as pd
import pytest
from browsing import BROWSER, Reader, headless_browser
from shops import DEAD, shops

import fastes
from fastes.report.page import document, write_page

pytestmark = [
    pytest.mark.skipif(BROWSER is None, reason="Chromium or Chrome is not on the PATH"),
    pytest.mark.filterwarnings("ignore::fastes.SeriesWarning"),
]
FORECAST_BLUE = 0x17, 0x63, 0xC6, 0xFF
AIR = fastes.datasets.air_passengers()
HOSTILE = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "{{ 7 * 7 }} {% raw %}",
    "<b>bold</b><br>&amp;",
    r"$$\frac{1}{2}$$ $x$ @y @{y}",
    "__proto__",
    "constructor",
    "\"'`${alert(1)}\\",
    "שלום 😀",
]


@pytest.fixture(scope="module")
def browser():
    with headless_browser() as browser:
        yield browser


@pytest.fixture
def read(browser, tmp_path):
    readers = []

    def open_report(result, previous=None, **options):
        write_page(result, tmp_path / "plan.html", previous)
        readers.append(Reader(browser, tmp_path / "plan.html", **options))
        return readers[-1]

    yield open_report
    for reader in readers:
        reader.page.close()
        assert reader.faults == []


@pytest.fixture(scope="module")
def plan():
    return fastes.forecast(shops(), 8)


def value(text):
    return float(text.replace(",", "").replace("\N{MINUS SIGN}", "-"))


def assert_shows(reader, total):
    """The cards have this row of `result.total`."""
    forecast, interval, *_ = reader.cards().values()
    shown = [value(each) for each in (forecast, *interval.split(" to "))]
    assert shown == pytest.approx(total[["forecast", "forecast-lo-80", "forecast-hi-80"]].iloc[0].tolist(), abs=0.6)


def test_it_opens_on_the_grand_total(read, plan):
    reader, steps = read(plan), plan.total(by=[], every=1)
    assert reader.name == "All series"
    assert_shows(reader, plan.total(by=[]))
    a_year_earlier = shops().groupby("ds").y.sum().iloc[-52:-44].sum()
    assert value(reader.cards()["A year earlier"]) == a_year_earlier
    dates, forecasts, *_ = zip(*reader.rows("periods"), strict=True)
    assert pd.to_datetime(dates).tolist() == steps.start.tolist()
    assert list(map(value, forecasts)) == pytest.approx(steps.forecast.tolist(), abs=0.5)
    assert reader.point_at_last_step()[:2] == [dates[-1], f"Forecast: {forecasts[-1]}"]
    assert not reader.page.is_visible("#left-out")


def test_drilling_down_through_nested_and_crossed_columns_and_back(read, plan):
    reader = read(plan)
    assert reader.texts("#breakdown .choices button") == ["region", "family", "town", "Series"]
    reader.click("breakdown", "South")
    assert_shows(reader, plan.total(by=["region"]).query("region == 'South'"))
    reader.click("breakdown", "town")
    assert {row[0] for row in reader.rows("breakdown")} == {"Rome", "Málaga"}
    reader.click("breakdown", "Rome")
    reader.click("breakdown", "Tea")
    assert_shows(reader, plan.total(by=["town", "family"]).query("town == 'Rome' and family == 'Tea'"))
    assert {row[0] for row in reader.rows("breakdown")} == {"sku_15", "sku_18"}
    reader.click("breakdown", "sku_15")
    assert_shows(reader, plan.total().query("unique_id == 'sku_15'"))
    reader.click("facts", "Rome")
    assert reader.texts("#trail a") == ["All series", "South"]
    reader.page.go_back()
    reader.wait()
    assert reader.name == "sku_15"


def test_search_finds_ids_and_descriptions_in_any_case_and_order(read, plan):
    reader = read(plan)
    assert reader.search("SKU_07") == ["sku_07"]
    assert reader.search("malaga")[0] == "Málaga"
    assert set(reader.search("tea sku rome")) == {"sku_15", "sku_18"}
    assert reader.search("sku_07 rome") == [] and reader.texts("#match-count") == ["Nothing matches."]
    reader.search("sku_07")
    reader.page.click("[role=option]")
    reader.wait()
    assert reader.name == "sku_07"


def test_an_exception_leads_to_its_series(read, plan):
    reader, exceptions = read(plan), plan.exceptions()
    assert [row[:3] for row in reader.rows("exceptions")] == exceptions.iloc[:10, :3].to_numpy().tolist()
    reader.click("exceptions", DEAD)
    assert reader.name == DEAD and reader.rows("exceptions")[0][0] == "dead"


def test_exceptions_of_the_whole_table_and_of_vanished_series_are_listed(read, plan):
    table = shops().query("unique_id != 'sku_24'")
    table = table.assign(y=table.y.mask(table.ds == table.ds.max(), table.y // 5))
    reader = read(result := fastes.forecast(table, 8), previous=plan)
    assert {("All series", "part-filled"), ("sku_24", "vanished")} <= {(*row[:2],) for row in reader.rows("exceptions")}
    assert value(reader.cards()["Exceptions"]) == len(result.exceptions(plan))
    reader.click("exceptions", "vanished (1)")
    assert [row[0] for row in reader.rows("exceptions")] == ["sku_24"]


def test_the_keyboard_is_enough(read, plan):
    reader = read(plan)
    reader.press("/", *"sku_1")
    second = reader.texts("[role=option] > bdi")[1]
    reader.press("ArrowDown", "Enter")
    assert reader.name == second
    reader.press("Tab", "Enter")  # From the heading to the first of its groups.
    assert reader.name in ("North", "South")


def test_a_table_sorts_and_grows(read, plan):
    reader, totals = read(plan), plan.total().sort_values("forecast").unique_id.tolist()
    reader.click("breakdown", "Series")
    assert [row[0] for row in reader.rows("breakdown")] == totals[::-1][:10]
    for button in "Show all 24", "Forecast", "Forecast":
        reader.click("breakdown", button)
    assert [row[0] for row in reader.rows("breakdown")] == totals


def test_effects_of_a_series_and_of_a_sum(read):
    result = fastes.forecast(fastes.datasets.grocery(), 28, regressors=["price", "promotion"], pool=True)
    reader, sizes = read(result), result.effects.set_index(["effect", "unique_id"])["size"]
    assert reader.rows("effects")[1][:2] == ["promotion", f"{sizes['promotion'].median() - 1:+.0%}"]
    reader.go_to("coffee")
    price, promotion = reader.rows("effects")
    assert value(price[1].rstrip("%")) == pytest.approx(sizes["price", "coffee"], abs=0.006)
    assert promotion[1] == f"{sizes['promotion', 'coffee'] - 1:+.0%}"
    assert "Baseline" in reader.texts("#periods th")


def test_names_stay_text(read):
    group, driver, target = HOSTILE[2], HOSTILE[0], HOSTILE[5]
    table = fastes.datasets.skus(len(HOSTILE), 40)
    number = table.unique_id.cat.codes.to_numpy()
    table = table.assign(unique_id=np.take(HOSTILE, number), **{group: np.take(HOSTILE[5:7], number % 2)})
    table[driver] = np.arange(len(table)) % 5 == 0
    table.loc[table.ds > "2022-09-01", "y"] = np.nan
    table.loc[number == 2, "y"] = np.inf  # Its name is then in a sentence too.
    reader = read(fastes.forecast(table.rename(columns={"y": target}), 4, regressors=[driver], target_col=target))
    assert reader.texts("#breakdown .choices button") == [group, "Series"]
    assert {row[0] for row in reader.rows("breakdown")} == set(HOSTILE[5:7])
    assert reader.rows("effects")[0][0] == driver
    assert any(HOSTILE[2] in row[2] for row in reader.rows("exceptions"))
    for name in HOSTILE:
        reader.go_to(name)
        assert reader.name == name and reader.page.title().startswith(name)
        assert reader.page.locator("img, br").count() == 0 and reader.page.locator("script").count() == 3


def test_the_policy_stops_any_other_script(read, plan):
    reader = read(plan)
    add = "document.body.append(Object.assign(document.createElement('script'), {text: 'document.title = 1'}))"
    reader.page.evaluate(f"() => {add}")
    reader.wait()
    assert reader.page.title() == "Forecast of 24 series" and "Content Security Policy" in reader.faults.pop()


def test_it_fits_a_phone_and_prints_its_chart(read):
    reader = read(fastes.forecast(shops().replace(DEAD, "x" * 150), 8), width=360)
    for _ in range(2):
        assert reader.page.evaluate("() => document.documentElement.scrollWidth") == 360
        reader.go_to("xxx")
    reader.page.pdf()
    reader.page.emulate_media(media="print")
    copy = reader.page.locator("#chart .printed canvas")
    pixels = copy.evaluate("(c) => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]")
    assert copy.is_visible() and (np.reshape(pixels, (-1, 4)) == FORECAST_BLUE).all(axis=1).any()


def test_a_page_that_leaves_series_out_says_so_where_they_are_missed(read, plan, monkeypatch):
    monkeypatch.setattr(document, "MOST_ENTRIES", 12)
    reader = read(plan)
    assert_shows(reader, plan.total(by=[]))
    reader.click("breakdown", "Series")
    absent = 24 - len(reader.rows("breakdown"))
    assert f"It leaves out {absent}." in reader.page.text_content("#left-out")
    assert f"{absent} series of the 24 here" in reader.page.text_content("#breakdown")
    reader.search("no such")
    assert reader.texts("#match-count") == [f"Nothing matches. The page leaves out {absent} series."]


def test_a_failed_series_has_its_reason_and_is_in_no_sum(read):
    table = shops()
    table.loc[table.town == "Oslo", "y"] = np.nan
    reader = read(result := fastes.forecast(table, 8))
    assert_shows(reader, result.total(by=[]))
    assert reader.texts("#facts") == ["24 series, of which 6 failed (not in the sum)"]
    reader.go_to("oslo")
    assert {row[2] for row in reader.rows("breakdown")} == {"failed"}
    reader.go_to("sku_02")
    assert reader.texts("#failure") == [result.summary.reason[1]] and reader.cards() == {}


def test_a_series_that_ended_early_is_marked_unless_a_hierarchy_brings_it_up_to_date(read):
    table = shops().query("unique_id != 'sku_02' or ds <= '2024-01-01'")
    reader = read(fastes.forecast(table, 8))
    assert reader.texts("#facts")[0].startswith("24 series, of which 1 ended early")
    reader.go_to("oslo")
    reader.click("breakdown", "Series")
    assert reader.texts("#breakdown .aside") == ["from 8 Jan 2024"]
    reader = read(result := fastes.forecast(table, 8, hierarchy=[["region"], ["region", "town"]]))
    assert reader.texts("#facts") == ["24 series"]
    assert reader.texts("#breakdown .choices button") == ["region", "town", "Series"]
    assert_shows(reader, result.total(by=[]))


def test_a_description_that_is_a_number_has_its_columns_name(read):
    reader = read(fastes.forecast(shops().assign(aisle=lambda rows: (rows.town == "Oslo") * 1), 8))
    reader.search(DEAD)
    assert set(reader.texts("[role=option] small bdi")) == {"North", "Oslo", "Bread", "aisle 1"}


def test_counts_have_no_decimals(read):
    reader = read(fastes.forecast(np.random.default_rng(0).poisson(3, 60), 4))
    _, forecast, *intervals = reader.rows("periods")[0]
    assert "." in forecast and "." not in "".join(intervals)


def test_series_on_different_calendars_are_listed_without_a_total(read):
    monthly = AIR.reset_index().assign(unique_id="monthly")
    reader = read(fastes.forecast(pd.concat([monthly, fastes.datasets.skus(2).astype({"unique_id": str})]), 3))
    assert reader.cards() == {} and "another calendar" in reader.page.text_content("footer")
    reader.click("breakdown", "monthly")
    assert reader.rows("periods")[0][0] == "1 Jan 1961"


def on(index):
    return pd.Series(AIR.to_numpy()[: len(index)], index)


def numbered_months():
    return pd.DataFrame({"ds": AIR.index.year * 100 + AIR.index.month, "y": AIR.to_numpy()})


SINGLES = {
    "undated": (lambda: fastes.forecast(AIR.tolist(), 3), "144"),
    "one point, one step": (lambda: fastes.forecast([5], 1), "1"),
    "all zeros": (lambda: fastes.forecast([0] * 20, 3), "20"),
    "tiny": (lambda: fastes.forecast(AIR * 1e-12, 3), "Jan 1961"),
    "huge": (lambda: fastes.forecast(AIR * 1e30, 3), "Jan 1961"),
    "negative, with gaps": (lambda: fastes.forecast(AIR.mask(AIR % 7 == 0) - 500, 3), "Jan 1961"),
    "no intervals": (lambda: fastes.forecast(AIR, 3, level=None), "Jan 1961"),
    "quantiles": (lambda: fastes.forecast(AIR, 3, level=None, quantiles=[0.5, 0.9]), "Jan 1961"),
    "a function": (lambda: fastes.forecast(AIR, 3, method=lambda y, horizon: y[-horizon:]), "Jan 1961"),
    "several methods": (lambda: fastes.forecast(AIR, 3, method=["naive", "theta"]), "Jan 1961"),
    "a search": (lambda: fastes.grid_search(AIR, 3).forecast(), "Jan 1961"),
    "a fit": (lambda: fastes.ets(AIR).forecast(3), "Jan 1961"),
    "periods": (lambda: fastes.forecast(on(pd.period_range("2000Q1", periods=20, freq="Q")), 3), "2005Q1"),
    "numbered months": (lambda: fastes.forecast(numbered_months(), 3), "196101"),
    "zoned hours": (
        lambda: fastes.forecast(on(pd.date_range("2024-03-29", periods=95, freq="h", tz="Europe/Rome")), 3),
        "2 Apr 2024, 00:00",
    ),
}


@pytest.mark.parametrize(("make", "first_period"), SINGLES.values(), ids=SINGLES)
def test_any_single_series(read, make, first_period):
    reader = read(result := make())
    periods, forecasts, *others = zip(*reader.rows("periods"), strict=True)
    assert periods[0] == first_period
    assert list(map(value, forecasts)) == pytest.approx(result.table.forecast.tolist(), rel=0.005, abs=0)
    assert 2 * len(others) >= result.table.notna().any().sum() - 2
    assert not any(word in reader.page.inner_text("main") for word in ("NaN", "undefined", "null"))
    assert not reader.page.is_visible("#search") and not reader.page.is_visible("#breakdown")
