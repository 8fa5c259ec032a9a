"""Check the models that a user asks for: that each series can take them, and that a table of them can be run.

Such a table, passed to `grid=` or `params=`, names each model's kinds in the columns "trend" and "seasonal". Those are
read and written here.
"""

from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.base.display import text_column
from fastes.base.errors import choose_wording, invalid, option
from fastes.data.panel import Panel
from fastes.smoothing.model import KINDS, Models, as_kinds
from fastes.smoothing.recursion import MUL, NONE


def fail_unsuitable_series(panel: Panel, trends: tuple[int, ...], seasons: tuple[int, ...], periods: Ints) -> None:
    """Fail the series that have no period for a season, or no positive values for a "mul" part."""
    if any(seasons):
        advice = f"Pass {option('period', ...)}, such as 12 for months, or {option('seasonal', None)}."
        panel.failures.add(panel.failures.among(periods < 2), f"has no seasonal period. {advice}")
    for name, kinds in ("trend", trends), ("seasonal", seasons):
        if MUL in kinds:
            panel.require_positive(option(name, "mul"), f"Use {option(name, 'add')}, {gap_advice()}.")


def gap_advice() -> str:
    """The end of a message about a value that is not positive."""
    return f"or {choose_wording('set that value to NaN', command='empty that cell')} if it marks a gap"


def check_runnable(table: pd.DataFrame, keyword: str) -> None:
    """Refuse a table whose rows, run as they stand, would be other models than those that it summarises."""
    if "model" in table and table["model"].astype(str).str.match(r"ETS\(").any():
        raise invalid(
            keyword,
            "is the summary of fitted models, which lacks their initial states, so it would run other "
            "models. Forecast with the fit itself, after fit.update(new_rows) if there is later data, or fit again.",
        )
    if "trend_weight" in table or ("sets" in table and pd.to_numeric(table["sets"], errors="coerce").gt(1).any()):
        raise invalid(
            keyword,
            f"is the summary of a mean of many smoothers, which one set cannot repeat. Pass {name_search_table()}.",
        )


def name_search_table() -> str:
    """What to call a table that `check_runnable` accepts."""
    return choose_wording("a table like search.best", command="a table from fastes search")


def parse_kind_column(table: pd.DataFrame, column: str, empty: int = NONE, prefix: str = "") -> Ints:
    """Each row's kind of trend or season. A blank cell is `empty`; `prefix` opens any error message."""
    codes, texts = pd.factorize(table[column])
    words = [text.strip() if isinstance(text, str) else text for text in texts.tolist()]
    kinds = [empty if word == "" else as_kinds(prefix + column, [word], ())[0] for word in words]
    return np.array([*kinds, empty])[codes]


def kind_columns(models: Models) -> dict[str, Any]:
    """The columns "trend" and "seasonal" for these models."""
    return {
        "trend": text_column((*KINDS, None), models["trend"]),
        "seasonal": text_column((*KINDS, None), models["season"]),
    }
