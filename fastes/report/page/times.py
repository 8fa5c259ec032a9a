"""The time axis of a chart, and the past steps with which a forecast is compared."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats
from fastes.base.display import counted
from fastes.data.calendar import Calendar
from fastes.data.numbering import DATES
from fastes.data.panel import Panel
from fastes.data.times import as_text

HOUR, DAY = 3600, 86_400
STEP_NAMES = {60: "minute", HOUR: "hour", DAY: "day", 7 * DAY: "week"}
STEP_NAMES |= {months * 2_629_746: name for months, name in ((1, "month"), (3, "quarter"), (12, "year"))}


def axis_of(calendar: Calendar, first: int, count: int) -> dict[str, Any]:
    """For a calendar of one series: seconds on the local clock, or whole-number time; and the user's own spelling of
    what is not a plain date, such as 2024Q1 or 202452."""
    steps = np.array([first]), np.array([count])
    times = calendar.dates(*steps)
    if not calendar.has_dates:
        return {"times": times.tolist()}
    labels = None
    if calendar.numbering or calendar.type.period is not None:
        labels, kind = as_text(times), DATES if calendar.numbering else replace(calendar.type, period=None)
        times = replace(calendar, numbering=None, type=kind).dates(*steps)
    ticks = pd.DatetimeIndex(times).tz_localize(None).to_numpy().view(np.int64)
    seconds, parts = np.divmod(ticks, calendar.day // DAY)
    return {"times": (ticks / (calendar.day // DAY) if parts.any() else seconds).tolist(), "labels": labels}


class Comparison(NamedTuple):
    """The same steps a year earlier where the data allows it, else the last ones before the forecast."""

    lag: int
    horizon: int
    name: str
    step: str  # What a step is called.

    @classmethod
    def of(cls, panel: Panel, horizon: int) -> "Comparison":
        calendar, step, year = panel.calendar[np.flatnonzero(panel.failures.ok)], "step", 0
        seconds = calendar.seconds()
        if calendar.has_dates and (seconds == seconds[0]).all():
            step, period = STEP_NAMES.get(int(seconds[0]), step), int(calendar.periods()[0])
            if seconds[0] == DAY:
                year = 52 * period  # So that weekdays match.
            elif seconds[0] > DAY and (period > 1 or step == "year"):
                year = period
        if horizon <= year <= np.median(panel.lengths[panel.failures.ok]):
            return cls(year, horizon, "A year earlier", step)
        return cls(horizon, horizon, f"Last {counted(horizon, step) if horizon > 1 else step}", step)

    def total(self, history: Floats) -> float:
        """NaN unless all those steps have a value."""
        return history[-self.lag :][: self.horizon].sum() if len(history) >= self.lag else np.nan
