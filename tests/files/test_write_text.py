"""The CSV writer against pandas' own, which is slow and plain."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastes.files import writing
from fastes.files.writing import write

DAYS = pd.date_range("2024-03-30", periods=4)
COLUMNS = {
    "whole floats": [1.0, -0.0, 1e9, 1e15],
    "extremes": [np.inf, -np.inf, 5e-324, 123456789012.5],
    "gaps": [np.nan, 0.1, np.nan, 1 / 3],
    "only gaps": [np.nan] * 4,
    "float32": np.float32([0.1, 2, np.nan, 1.5]),
    "integers": [0, -7, 2**62, 10**10],
    "nullable": pd.array([1, None, 3, 1], "Int64"),
    "nullable floats": pd.array([1, None, 0.1, 1], "Float64"),
    "booleans": [True, False, True, True],
    "days": DAYS,
    "days with a gap": DAYS.insert(1, pd.NaT)[:4],
    "hours": pd.date_range("2024-03-30 22:00", periods=4, freq="h"),
    "zoned": DAYS.tz_localize("Europe/Berlin"),
    "periods": pd.period_range("2024Q1", periods=4, freq="Q"),
    "text": ["007", None, 'a "b", c', "two\nlines"],
    "categories": pd.Categorical(["b", None, "a", "b"], ["unused", "a", "b"]),
    "dated categories": pd.Categorical(DAYS),
    "mixed": pd.Series([1, 1.0, True, "one"], dtype=object),
    "objects with a gap": pd.Series([1, None, 2, 10**17 + 1], dtype=object),
}


def printed(table):
    stream = io.StringIO()
    write(table, stream)
    return stream.getvalue()


@pytest.mark.parametrize("name", COLUMNS)
def test_each_type_is_spelled_as_pandas_spells_it(name):
    table = pd.DataFrame({name: COLUMNS[name], "a,b": 1.5})
    for part in table, table[:0], table[[name]], table[::-1]:
        assert printed(part) == part.to_csv(index=False, lineterminator="\n")


@given(st.lists(st.floats(), min_size=1))
def test_any_float_has_its_shortest_exact_text(numbers):
    assert printed(pd.DataFrame({"y": numbers, "n": 1})).split()[1:] == [f"{y!r},1".replace("nan", "") for y in numbers]


def test_blocks_keep_their_order(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "BLOCK_CELLS", 7)
    table = pd.DataFrame({"id": np.repeat(["Zürich", "a\tb", "c,d"], 100), "y": np.random.default_rng(0).random(300)})
    write(table, tmp_path / "a.tsv.gz")
    assert gzip.decompress((tmp_path / "a.tsv.gz").read_bytes()) == table.to_csv(index=False, sep="\t").encode(
        "utf-8-sig"
    )


def test_text_that_another_delimiter_would_turn_into_a_formula_is_quoted():
    assert printed(pd.DataFrame({"id": ["a;=1", "b"], "y": [-1.5, 2]})) == '"id","y"\n"a;=1",-1.5\n"b",2.0\n'
