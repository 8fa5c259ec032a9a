"""The report as a planner uses it. Every test also fails on an error in the console, a dialog or a request."""

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from browsing import BROWSERS, Reader, headless_browser
from shops import DEAD, shops

import fastes
from fastes.report.page import document

pytestmark = pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")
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


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    if BROWSERS[request.param] is None:
        pytest.skip(f"{request.param} is not on the PATH")
    with headless_browser(request.param) as browser:
        yield browser


@pytest.fixture
def read(browser, tmp_path):
    readers = []

    def open_report(result, previous=None, about=None, **options):
        result.report(tmp_path / "plan.html", previous, **about or {})
        readers.append(Reader(browser, tmp_path / "plan.html", **options))
        return readers[-1]

    yield open_report
    for reader in readers:
        reader.page.close()
        assert reader.faults == []


@pytest.fixture(scope="module")
def plan():
    return fastes.forecast(shops(), 8)


@pytest.fixture(scope="module")
def grocery():
    return fastes.forecast(fastes.datasets.grocery(), 28, regressors=["price", "promotion"], holidays="US")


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
    date, numbers = reader.point_at_last_step()
    assert (date, numbers["Forecast"]) == (dates[-1], forecasts[-1])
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
    reader.back()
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
    assert "Left out: 1 series no longer in the data" in reader.texts(".card")[2]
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
    name, lift = reader.rows("effects")[1][:2]
    assert name == "promotion"
    assert value(lift.rstrip("%")) == pytest.approx(100 * sizes["promotion"].median() - 100, abs=0.6)
    reader.go_to("coffee")
    price, promotion = reader.rows("effects")
    assert value(price[1].rstrip("%")) == pytest.approx(sizes["price", "coffee"], abs=0.006)
    assert value(promotion[1].rstrip("%")) == pytest.approx(100 * sizes["promotion", "coffee"] - 100, abs=0.6)


def test_names_stay_text(read):
    group, driver, target = HOSTILE[2], HOSTILE[0], HOSTILE[5]
    table = fastes.datasets.skus(len(HOSTILE), 40)
    number = table.unique_id.cat.codes.to_numpy()
    table = table.assign(unique_id=np.take(HOSTILE, number), **{group: np.take(HOSTILE[5:7], number % 2)})
    table[driver] = np.arange(len(table)) % 5 == 0
    table.loc[table.ds > "2022-09-01", "y"] = np.nan
    table.loc[number == 2, "y"] = np.inf  # Its name is then in a sentence too.
    result = fastes.forecast(table.rename(columns={"y": target}), 4, regressors=[driver], target_col=target)
    reader = read(result, about=dict.fromkeys(["title", "source", "unit"], HOSTILE[2]))
    assert reader.texts("#breakdown .choices button") == [group, "Series"]
    assert {row[0] for row in reader.rows("breakdown")} == set(HOSTILE[5:7])
    assert reader.rows("effects")[0][0] == driver
    assert any(HOSTILE[2] in row[2] for row in reader.rows("exceptions"))
    for name in HOSTILE:
        reader.go_to(name)
        assert reader.name == name and reader.page.title().startswith(name)
        assert reader.page.locator("img, br").count() == 0 and reader.page.locator("script").count() == 2


def test_the_policy_stops_any_other_script(read, plan):
    reader = read(plan)
    add = "document.body.append(Object.assign(document.createElement('script'), {text: 'document.title = 1'}))"
    reader.page.evaluate(f"() => {add}")
    reader.wait()
    assert reader.page.title() == "Forecast of 24 series"
    reader.faults.clear()  # The browser's own words on what it refused.


def test_it_says_why_for_a_series_and_for_a_sum(read, grocery):
    reader, parts = read(grocery), grocery.contributions.assign(baseline=grocery.table.baseline)
    for name, rows in ("All series", parts), ("coffee", parts.query("unique_id == 'coffee'")):
        reader.go_to(name)
        reader.click("why", "Show all 28")
        shown, expected = reader.columns("why"), rows.groupby("ds").sum(numeric_only=True)
        for title in "Level", "Season", "Baseline", "price", "promotion", "holidays":
            column = expected[title.lower()]
            assert list(map(value, shown[title])) == pytest.approx([column.sum(), *column], abs=0.5)
    reader.page.focus("#why .area")
    reader.press("PageDown", "ArrowRight", "ArrowRight")
    date, numbers = reader.readout("why")
    assert "23 Nov" in date and value(numbers["price"]) > 30 and "promotion" not in numbers
    reader.press("End", "ArrowLeft")
    date, numbers = reader.readout("why")
    assert "7 Dec" in date and value(numbers["promotion"]) > 30 and "price" not in numbers
    effects = reader.columns("effects")["Effect"]
    assert "Thanksgiving Day" in effects and not any("Christmas" in each or "Labor" in each for each in effects)


def test_past_promotions_are_marked_and_the_keys_read_them(read, grocery):
    reader = read(grocery, address="#unique_id=coffee")
    assert reader.texts("#chart .lane bdi")[:2] == ["price", "promotion"]
    past = fastes.datasets.grocery().query("unique_id == 'coffee'").dropna()[::-1]
    age = past.promotion.argmax()
    reader.page.focus("#chart .area")
    reader.press(*["ArrowLeft"] * age)
    assert "promotion" not in reader.readout("chart")[1]
    reader.press("ArrowLeft")
    _, numbers = reader.readout("chart")
    assert value(numbers["Actual"]) == past.y.iloc[age]
    assert value(numbers["promotion"]) == pytest.approx(past.y.iloc[age] * (1 - 1 / 1.4), rel=0.15)
    assert f"promotion {numbers['promotion']}" in reader.page.get_attribute("#chart .area", "aria-valuetext")


def test_the_last_plan_is_shown_at_every_level_over_the_dates_that_both_have(read, plan):
    previous = plan.table.assign(forecast=plan.table.forecast / 0.86)[plan.table.ds < plan.table.ds.max()]
    reader = read(plan, previous)
    for name, rows in ("All series", previous), ("Oslo", previous[:42]), ("sku_02", previous[7:14]):
        reader.go_to(name)
        assert value(reader.cards()["Last plan, for 7 weeks"]) == pytest.approx(rows.forecast.sum(), abs=0.5)
        assert "14% lower" in reader.texts(".card")[2] and "7 of the 8 weeks" in reader.texts(".card")[2]
        *steps, last = reader.columns("periods")["Last plan"]
        assert list(map(value, steps)) == pytest.approx(rows.groupby("ds").forecast.sum().tolist(), abs=0.5)
        assert last == "\N{EN DASH}" and reader.page.locator("#chart svg .plan").count() == 1
    reader.go_to("Oslo")
    assert set(reader.columns("breakdown")["Against last plan"]) == {"\N{MINUS SIGN}14%"}


@pytest.mark.parametrize("hierarchy", [None, [["region"]]])
def test_a_year_earlier_is_like_for_like(read, hierarchy):
    table = shops().query("(town != 'Rome' or ds < '2024') and (unique_id != 'sku_24' or ds > '2024')")
    reader = read(result := fastes.forecast(table, 8, hierarchy=hierarchy))
    both = table.query("town != 'Rome' and unique_id != 'sku_24'")
    before, now = (
        both.groupby("ds").y.sum().iloc[-52:-44].sum(),
        result.table.merge(both[["unique_id"]].drop_duplicates()).forecast.sum(),
    )
    assert value(reader.cards()["A year earlier"]) == before
    assert f"{abs(now / before - 1):.1%}" in reader.texts(".card")[2]
    assert f"now {now:,.0f}, over 17 of the 24 series" in reader.texts(".card")[2]


def test_a_crossed_hierarchy_opens_either_way_and_the_trail_keeps_the_way(read):
    reader = read(result := fastes.forecast(shops(), 8, hierarchy=[["family"], ["town"]]))
    for column, first, second in ("town", "Rome", "Tea"), ("family", "Tea", "Rome"):
        for text in column, first, second:
            reader.click("breakdown", text)
        assert_shows(reader, result.total(by=["town", "family"]).query("town == 'Rome' and family == 'Tea'"))
        reader.click("breakdown", "sku_15")
        assert reader.texts("#trail a") == ["All series", first, second]
        reader.click("trail", "All series")


def test_a_link_opens_the_same_item_in_another_report_or_says_that_it_is_gone(read, plan):
    reader = read(plan)
    for text in "South", "town", "Málaga", "Series", "sku_20":
        reader.click("breakdown", text)
    address = reader.page.evaluate("() => location.hash")
    later = read(fastes.forecast(shops().query("region == 'South' or town == 'Oslo'"), 4), address=address)
    assert later.name == "sku_20" and later.texts("#trail a") == ["All series", "South", "Málaga"]
    later = read(fastes.forecast(shops().query("unique_id != 'sku_20'"), 4), address=address)
    assert later.texts("#not-found") == ["This report does not hold sku_20. It shows Málaga."]


def test_back_keeps_the_filter_the_sort_and_the_place(read, plan):
    reader = read(plan)
    for text in "Series", "Show all 24", "Share", "Share":
        reader.click("breakdown", text)
    rows = reader.rows("breakdown")
    reader.page.locator("#breakdown tbody a").nth(20).focus()
    top = reader.page.evaluate("() => scrollY")
    reader.press("Enter")
    assert reader.name == rows[20][0] and reader.page.evaluate("() => scrollY") == 0
    reader.back()
    assert reader.rows("breakdown") == rows
    assert reader.page.evaluate("() => [scrollY, document.activeElement.text]") == [
        pytest.approx(top, abs=1),
        rows[20][0],
    ]


def test_a_chart_opens_on_what_its_exception_describes(read):
    values = np.random.default_rng(0).normal(100, 3, 400)
    values[150] = 900
    reader = read(fastes.forecast(pd.Series(values, pd.date_range("2023-01-01", periods=400)), 7))
    assert reader.texts("#chart .mark") == ["outlier"]
    mark = reader.page.locator("#chart .mark").bounding_box()
    reader.page.mouse.move(mark["x"] + mark["width"] / 2, mark["y"] + 100)
    date, numbers = reader.readout("chart")
    assert "31 May 2023" in date and numbers == {"Actual": "900", "Exception": "outlier"}


def test_it_says_what_it_is_and_leads_with_descriptions(read):
    table = fastes.datasets.skus(70, 10).rename(columns={"y": "Sales"})
    table["Text"] = "Łódź cheese " + table.unique_id.cat.codes.astype(str)
    about = {"title": "Spring plan", "source": "erp.csv", "unit": "cases"}
    reader = read(fastes.forecast(table, 2, method="naive", target_col="Sales"), about=about)
    assert reader.page.title() == "Spring plan"
    assert reader.texts("#about bdi") == ["Sales, in cases", "Data up to 7 Mar 2022", "From erp.csv"]
    assert len(reader.search("lodz")) < 70 and reader.texts("#match-count") == ["70 matches."]
    reader.page.locator("[role=option]").last.scroll_into_view_if_needed()
    reader.page.locator("#match-69").wait_for()
    reader.go_to("sku_07")
    assert reader.name == "Łódź cheese 6 · sku_07"


def test_a_total_is_rounded_once(read):
    assert read(fastes.forecast([1001.46] * 5, 1, method="naive")).cards()["Forecast"] == "1,001"


def test_a_phone_cuts_nothing_and_a_tap_shows_numbers(browser, read):
    reader = read(fastes.forecast(shops().replace(DEAD, "x" * 150), 8), width=360, has_touch=True)
    is_cut = """() => [...document.querySelectorAll('html, .scroller, .card, td, td a')]
        .some((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth > 0)"""
    reader.click("breakdown", "Series")
    assert reader.page.locator("#breakdown td[data-title=Share]").first.is_visible()
    for _ in range(2):
        assert not reader.page.evaluate(is_cut)
        reader.go_to("xxx")
    area = reader.page.locator("#chart .area")
    area.tap() if browser.browser_type.name == "chromium" else area.click()  # Playwright has no finger for Firefox.
    reader.wait()
    assert "Actual" in reader.readout("chart")[1]


def test_a_dark_screen_is_dark(read, plan):
    page = read(plan, color_scheme="dark").page
    colours = page.evaluate("() => ['backgroundColor', 'color'].map((name) => getComputedStyle(document.body)[name])")
    ground, ink = ([int(each) for each in colour[4:-1].split(",")] for colour in colours)
    assert max(ground) < 50 and min(ink) > 200


def test_paper_has_the_titles_of_the_columns_on_every_page(browser, read, plan):
    reader = read(plan)
    for text in "Series", "Show all 24":
        reader.click("breakdown", text)
    scale = 2.54 if browser.browser_type.name == "firefox" else 1  # It takes the inches for centimetres.
    with pypdfium2.PdfDocument(reader.page.pdf(width=f"{8.3 * scale}in", height=f"{8 * scale}in")) as printed:
        pages = [" ".join(page.get_textpage().get_text_bounded().split()) for page in printed]
    listing = [text for text in pages if "→" in text]
    assert len(listing) > 1 and all("Share" in text for text in listing)
    assert "Forecast of 24 series" in pages[0] and not any("Show all" in text for text in pages)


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
    assert reader.texts("#breakdown [data-title=Forecast] .aside") == ["from 8 Jan 2024"]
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
