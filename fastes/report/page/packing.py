"""Text and numbers as short JSON, and the tables that charts share, with a count of the bytes that they take."""

import json
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats
from fastes.base.display import without_midnight

LONGEST_NAME, LONGEST_SENTENCE = 200, 500
EMPTY = "(empty)"
EXACT_WHOLE = 2**53


def as_json(value: Any) -> str:
    """ASCII with no "<", so that it cannot end the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


class Shared:
    """Items that are written once, and referred to by their place."""

    def __init__(self) -> None:
        self.items: list[str] = []
        self.size = 0
        self._places: dict[Hashable, int] = {}

    def place(self, key: Hashable, make: Callable[[], Any]) -> int:
        if key not in self._places:
            self._places[key] = len(self.items)
            self.items.append(as_json(make()))
            self.size += len(self.items[-1]) + 1
        return self._places[key]

    def place_of_text(self, text: object) -> int:
        return self.place(text, lambda: shortened(text, LONGEST_SENTENCE))


def shortened(value: Any, longest: int = LONGEST_NAME) -> str:
    """The middle is what goes, since long names often differ only at the end."""
    if pd.isna(value) is True:
        return EMPTY
    text = without_midnight(value) if isinstance(value, pd.Timestamp) else str(value)
    if len(text) > longest:
        return f"{text[: longest // 2]}…{text[-longest // 2 + 1 :]}"
    return text if text.strip() else EMPTY


def number(value: float) -> float | None:
    return float(f"{value:.15g}") if math.isfinite(value) else None


def brief(value: float) -> float | None:
    return float(f"{value:.4g}") if math.isfinite(value) else None


def decimals_for(history: Floats, forecast: Floats) -> int:
    """Enough for three digits of the series' range, and of its forecast unless that is next to nothing."""
    values = np.concatenate([history, forecast])
    values = values[np.isfinite(values)]
    if not values.any():
        return 0
    largest = np.abs(values).max()
    spread = max(values.max() / 2 - values.min() / 2, 0) * 2
    spread = min(spread, largest) if spread > 1e-6 * largest else largest
    level = np.abs(forecast).max(initial=0)
    scale = min(spread, level) if level > spread / 1000 else spread
    return min(max(2 - math.floor(math.log10(scale)), 0), 300)


def rounded(values: Floats, decimals: int) -> list[float | None]:
    """With null for what is missing, and no ".0" if all are whole."""
    known = np.isfinite(values)
    near = np.where(known, values, 0).round(decimals)
    is_whole = ((near == np.floor(near)) & (np.abs(near) < EXACT_WHOLE)).all()
    listed = near.astype(np.int64) if is_whole else near
    return (listed if known.all() else np.where(known, listed.astype(object), np.array(None))).tolist()
