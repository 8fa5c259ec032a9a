"""Every ```python block of the manual runs, a page at a time. Blocks fenced ```py are illustrations."""

import re
from contextlib import chdir
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fastes

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
DRIVERS_TUTORIAL = "docs/tutorial-drivers.md"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def pictures_in(page):
    return re.findall(r"!\[[^]]*]\((?!http)([^)]+)\)", text_of(page))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a page once, in a folder of its own. Returns the names that it defines, and that folder."""

    @cache
    def run_page(page):
        text, names, folder = text_of(page), {}, tmp_path_factory.mktemp("page")
        with chdir(folder):
            for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
                above = "\n" * text.count("\n", 0, block.start(1))  # So that a traceback gives the page's own line.
                exec(compile(above + block[1], ROOT / page, "exec"), names)
        plt.close("all")
        return names, folder

    plt.switch_backend("agg")
    return run_page


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_the_pictures_exist(run, page):
    run(page)
    assert [name for name in pictures_in(page) if not ((ROOT / page).parent / name).is_file()] == []


def test_the_toolbox_finds_the_outlier_that_it_names(run):
    names, _ = run("docs/toolbox.md")
    assert fastes.find_outliers(names["faulty"]).ds.astype(str).tolist() == ["2020-05-01"]


@pytest.mark.parametrize("page", ["docs/tutorial.md", DRIVERS_TUTORIAL])
def test_a_tutorial_draws_its_own_pictures(run, page):
    _, folder = run(page)
    assert {f"images/{file.name}" for file in folder.iterdir()} == set(pictures_in(page))


def test_the_tutorial_is_right_about_lucky_sets(run):
    names, _ = run("docs/tutorial.md")
    island = {"trend": "add", "seasonal": "mul", "alpha": 0.28, "beta": 0.54, "gamma": 0.96, "phi": 1}
    lucky = fastes.grid_search(names["train"], 12, windows=4, **island)
    assert round(lucky.best.score.item()) == 12 < names["fine"].best.score.item()
    assert fastes.accuracy(lucky.forecast(top=1), names["test"]).mae.item() > 100


def test_the_tutorial_quotes_its_own_errors(run):
    names, _ = run("docs/tutorial.md")
    for name, error in names["errors"].items():
        assert f"| {name} | {error:.0f} |" in text_of("docs/tutorial.md")


def test_the_drivers_tutorial_quotes_its_own_effects(run):
    names, _ = run(DRIVERS_TUTORIAL)
    effects = names["alone"].effects.query("unique_id == 'coffee'").set_index("effect")
    for effect, truth in zip(names["shown"], [-1.5, 1.4, 1.7, 0.3], strict=True):
        size, low, high = effects.loc[effect, ["size", "lo-95", "hi-95"]]
        quoted = re.search(rf"^\| {effect} \|(.*)\| \w+ \|$", text_of(DRIVERS_TUTORIAL), re.MULTILINE)[1].split("|")
        assert list(map(float, quoted)) == pytest.approx([size, low, high], abs=0.01)  # Lists of holidays change.
        assert low < truth < high


def test_the_drivers_tutorial_is_right_about_the_gain_and_the_price(run):
    names, _ = run(DRIVERS_TUTORIAL)
    assert names["errors"]["with drivers"] < 0.8 * names["errors"]["without drivers"]
    assert "Units rise by {units:.0%}, and revenue by {revenue:.0%}.".format(**names["change"]) in text_of(
        DRIVERS_TUTORIAL
    )
