"""The manual's evaluation beside statsforecast, which the tests' environment cannot hold."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "comparison.md"


@pytest.mark.filterwarnings("ignore")
def test_the_evaluation_scores_both_libraries_on_every_row():
    names = {}
    (code,) = re.findall(r"^```py\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    exec(code, names)
    assert len(names["table"]) == len(names["test"])
    scores = names["scores"].set_index("metric")
    assert list(scores) == ["fastes", "AutoETS", "Theta", "SeasonalNaive"]
    assert scores.notna().all(axis=None)
