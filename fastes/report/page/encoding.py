"""Names, numbers and dates as short JSON, and lookup tables for those that many charts share."""

import json
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats
from fastes.base.display import format_date
from fastes.data.calendars.calendar import Calendar
from fastes.data.calendars.times import as_text

LONGEST_NAME, LONGEST_SENTENCE = 200, 500
EMPTY = "(empty)"
EXACT_WHOLE = 2**53
DAY = 86_400  # Seconds.


def as_json(value: Any) -> str:
    """ASCII with no "<", so that it cannot end the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


class LookupTable:
    """Items that are written once, and referred to by their place. `size` counts their bytes."""

    def __init__(self) -> None:
        self.items: list[str] = []
        self.size = 0
        self._places: dict[Hashable, int] = {}

    def add(self, key: Hashable, make: Callable[[], Any]) -> int:
        """The place of the item with this key. `make` is called only if it is new."""
        if key not in self._places:
            self._places[key] = len(self.items)
            self.items.append(as_json(make()))
            self.size += len(self.items[-1]) + 1
        return self._places[key]

    def add_text(self, text: object) -> int:
        return self.add(text, lambda: shorten(text, LONGEST_SENTENCE))


def shorten(value: Any, longest: int = LONGEST_NAME) -> str:
    """A value as text. A long one loses its middle, since long names often differ only at the end."""
    if pd.isna(value) is True:
        return EMPTY
    text = format_date(value) if isinstance(value, pd.Timestamp) else str(value)
    if len(text) > longest:
        return f"{text[: longest // 2]}…{text[-longest // 2 + 1 :]}"
    return text if text.strip() else EMPTY


def json_number(value: float) -> float | None:
    return float(f"{value:.15g}") if math.isfinite(value) else None


def json_four_digits(value: float) -> float | None:
    return float(f"{value:.4g}") if math.isfinite(value) else None


def decimals_for(history: Floats, forecast: Floats) -> int:
    """Enough decimals for three digits of the series' range, and of its forecast unless that is nearly zero."""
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


def json_rounded(values: Floats, decimals: int) -> list[float | None]:
    """The rounded values, with null for what is missing, and no ".0" if all are whole."""
    known = np.isfinite(values)
    near = np.where(known, values, 0).round(decimals)
    is_whole = ((near == np.floor(near)) & (np.abs(near) < EXACT_WHOLE)).all()
    numbers = near.astype(np.int64) if is_whole else near
    return (numbers if known.all() else np.where(known, numbers.astype(object), np.array(None))).tolist()


def time_axis(calendar: Calendar, first: int, count: int) -> dict[str, Any]:
    """The `times` of one series' chart: seconds on the local clock, or whole numbers if it has no dates.

    Its `labels` keep the user's own spelling of what is not a plain date, such as 2024Q1 or 202452.
    """
    steps = np.array([first]), np.array([count])
    times = calendar.dates(*steps)
    if not calendar.has_dates:
        return {"times": times.tolist()}
    labels = None
    if calendar.numbering or calendar.type.period is not None:
        labels, times = as_text(times), calendar.plain().dates(*steps)
    ticks = pd.DatetimeIndex(times).tz_localize(None).to_numpy().view(np.int64)
    seconds, parts = np.divmod(ticks, calendar.day // DAY)
    return {"times": (ticks / (calendar.day // DAY) if parts.any() else seconds).tolist(), "labels": labels}
