import re
from pathlib import Path

import fastes


def test_the_examples_run_and_say_what_they_do():
    page, names = (Path(__file__).parents[1] / "docs" / "toolbox.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert fastes.find_outliers(names["faulty"]).ds.astype(str).tolist() == ["2020-05-01"]
