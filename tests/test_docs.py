"""The manual's examples run and print what the pages quote, and its prose is right about them. See manual.py."""

import re
from functools import cache

import pandas as pd
import pytest
from manual import DOCS, PAGES, pictures_in, run_page

import fastes

NUMBER = re.compile(r"(?<![\w.-])([-+]?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?)(?![\w-])")  # Not a part of a date or a name.


def agree(quoted, printed):
    """The same words, and the same numbers up to what another processor's rounding can do to them."""
    ours, theirs = NUMBER.split(quoted), NUMBER.split(printed)
    words = [[text.split() for text in parts[::2]] for parts in (ours, theirs)]
    return words[0] == words[1] and all(map(is_close, ours[1::2], theirs[1::2]))


def is_close(*texts):
    """Within 1%, or one in the last digit. A count's bound may move by a whole unit, but a small count is exact."""
    first, second = (float(text.replace(",", "")) for text in texts)
    decimals = max(len(text.partition(".")[2]) for text in texts)
    is_bound = first.is_integer() and second.is_integer() and abs(first) >= 10
    unit = 1 if is_bound else 10**-decimals if decimals else 0
    return first == pytest.approx(second, rel=0.01, abs=1.001 * unit)


@pytest.mark.parametrize(
    ("quoted", "printed", "expected"),
    [
        ("tea  0.95  31.0", "tea 0.96 32.0", True),
        ("adds up to 999.", "adds up to 1,000.", True),
        ("bias -0.00%", "bias +0.01%", True),
        ("tea 0.95", "tea 0.97", False),
        ("tea 1,032.00", "tea 1,056.00", False),
        ("Order 2 of 3", "Order 3 of 3", False),
        ("2024-11-14 ok", "2024-11-15 ok", False),
        ("0320 outlier", "0320 change", False),
    ],
)
def test_outputs_may_differ_by_rounding_and_by_nothing_else(quoted, printed, expected):
    assert agree(quoted, printed) == expected


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a page once. Returns its text with today's outputs, the names that it defines, and its folder."""

    @cache
    def run_once(page):
        folder = tmp_path_factory.mktemp("page")
        return *run_page(page, folder), folder

    return run_once


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_print_what_the_page_quotes(run, page):
    quoted, printed = page.read_text(encoding="utf-8").splitlines(), run(page)[0].splitlines()
    different = [pair for pair in zip(quoted, printed, strict=False) if not agree(*pair)]
    assert not different and len(quoted) == len(printed), "If the new output is right, run scripts/docs --refresh."


def test_every_picture_is_drawn_by_the_page_that_shows_it(run):
    for page in PAGES:
        assert set(pictures_in(page).values()) <= {file.name for file in run(page)[2].iterdir()}
    assert {name for page in PAGES for name in pictures_in(page)} == {file.name for file in DOCS.glob("images/*")}


def test_the_reference_has_every_public_name():
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("reference/*.md"))
    documented = set(re.findall(r"^::: fastes\.(\w+)", text, re.MULTILINE))
    assert set(fastes.__all__) - documented == {"plots"}  # Its functions are there, as names of the package.


def test_the_tuned_model_is_far_ahead_of_the_benchmark(run):
    names = run(DOCS / "searching.md")[1]
    *ours, benchmark = names["errors"].values()
    assert max(ours) < benchmark / 2
    assert names["coarse"].best[["trend", "seasonal"]].values.tolist() == [["add", "mul"]]


def test_the_drivers_are_recovered_and_help(run):
    names = run(DOCS / "drivers.md")[1]
    effects = names["result"].effects.query("unique_id == 'coffee'").set_index("effect").loc[names["shown"]]
    assert pd.Series([-1.5, 1.4, 1.7, 0.3], effects.index).between(effects["lo-95"], effects["hi-95"]).all()
    without, with_drivers = names["scores"].wape
    assert with_drivers < 0.8 * without


def test_only_censoring_finds_the_demand_that_sold_out(run):
    means = run(DOCS / "orders.md")[1]["means"]
    assert means["excluded"] < means["as sold"] < 19 < means["censored"] < 21


def test_the_planner_is_asked_about_the_four_items_that_the_page_names(run):
    folder = run(DOCS / "planning.md")[2]
    listed = pd.read_csv(folder / "review-09.csv")["Store / Item"]
    assert set(listed) == {"North / 0110", "South / 0320", "North / 0240", "South / 0150"}
    assert "Sprinkler" in (folder / "plan-10.html").read_text(encoding="utf-8")
    assert "Sprinkler" in pd.read_excel(folder / "plan-10.xlsx", engine="calamine").to_numpy()
