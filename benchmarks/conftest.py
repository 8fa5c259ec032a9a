"""Each benchmark adds a row to a table, and the tables are printed as Markdown at the end of the run."""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from timing import BUDGET, once

LONG = 20  # Seconds. A call that takes longer is not repeated, so its kernels must have been loaded before.
TABLES = defaultdict(lambda: defaultdict(dict))
PAGES = sorted(Path(__file__).parents[1].glob("docs/benchmarks*.md"))


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="Put the tables under their titles in docs/.")


@pytest.fixture
def row():
    """`row(table, column=value, ...)`. The first cell names the row; a later call with that name adds to it."""

    def add(table, **cells):
        TABLES[table][next(iter(cells.values()))] |= {name.replace("_", " "): cell for name, cell in cells.items()}

    return add


@pytest.fixture
def ours(benchmark):
    """Time fastes, warm, through pytest-benchmark."""

    def measure(call):
        if (first := once(call)) > LONG:
            return first
        rounds = 1 if first > 3 else min(max(int(BUDGET / once(call)), 3), 500)
        benchmark.pedantic(call, rounds=rounds)
        return benchmark.stats.stats.min

    return measure


def pytest_terminal_summary(terminalreporter, config):
    for title, table in TABLES.items():
        text = f"**{title}**\n\n{markdown(table.values())}"
        terminalreporter.write(f"\n\n{text}")
        for page in PAGES if config.getoption("write_docs") else ():
            place = re.escape(f"**{title}**\n") + r"(\n(\|.*\n)+)?"
            page.write_text(re.sub(place, lambda _, text=text: text, page.read_text("utf-8")), "utf-8")


def markdown(rows):
    columns = list(dict.fromkeys(name for each in rows for name in each))
    lines = [columns, ["---"] * len(columns), *([str(each.get(name, "")) for name in columns] for each in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
