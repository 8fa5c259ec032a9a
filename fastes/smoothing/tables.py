"""Models as columns of a table: in results, and as users pass them to `grid=` or `params=`."""

from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.base.display import words_at
from fastes.base.errors import invalid, worded
from fastes.smoothing.model import KINDS, Models, as_kinds
from fastes.smoothing.recursion import NONE


def kind_columns(models: Models) -> dict[str, Any]:
    return {"trend": words_at((*KINDS, None), models["trend"]), "seasonal": words_at((*KINDS, None), models["season"])}


def kinds_in(table: pd.DataFrame, column: str, empty: int = NONE, prefix: str = "") -> Ints:
    """Each row's kind of trend or season."""
    codes, texts = pd.factorize(table[column])
    words = [text.strip() if isinstance(text, str) else text for text in texts.tolist()]
    kinds = [empty if word == "" else as_kinds(prefix + column, [word], ())[0] for word in words]
    return np.array([*kinds, empty])[codes]


def check_runnable(table: pd.DataFrame, keyword: str) -> None:
    """Refuse a summary whose parameters, run as sets, would be other models than those that it describes."""
    if "model" in table and table["model"].astype(str).str.match(r"ETS\(").any():
        raise invalid(
            keyword,
            "is the summary of fitted models, which lacks their initial states, so it would run other "
            "models. Forecast with the fit itself, after fit.update(new_rows) if there is later data, or fit again.",
        )
    if "trend_weight" in table or ("sets" in table and pd.to_numeric(table["sets"], errors="coerce").gt(1).any()):
        raise invalid(
            keyword,
            f"is the summary of a mean of many smoothers, which one set cannot repeat. Pass {table_of_winners()}.",
        )


def table_of_winners() -> str:
    return worded("a table like search.best", command="a table from fastes search")
