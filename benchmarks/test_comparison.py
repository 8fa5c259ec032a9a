"""The manual's evaluation beside statsforecast, which the tests' environment cannot hold."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "comparison.md"


@pytest.mark.filterwarnings("ignore")
def test_the_evaluation_runs_and_the_page_quotes_its_scores():
    text, names = PAGE.read_text(encoding="utf-8"), {}
    (code,) = re.findall(r"^```py\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    exec(code, names)
    assert len(names["table"]) == len(names["test"])
    scores = names["scores"].set_index("metric")
    assert f"| metric | {' | '.join(scores)} |" in text
    for metric, found in scores.iterrows():
        quoted = re.search(rf"^\| `{metric}` \|(.*)\|$", text, re.MULTILINE)[1].split("|")
        assert list(map(float, quoted)) == pytest.approx(list(found), abs=0.0051)
