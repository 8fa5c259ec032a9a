"""Which period goes in which column: recent history, then the forecast.

Series that ended before most others would fill the first columns with periods that are empty for the rest. What only
they have goes to the right, as earlier actuals and earlier forecasts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, owners, ranges
from fastes.data.panel import Panel
from fastes.files import excel_cells
from fastes.files.planner import ACTUAL, EARLIER_ACTUAL, EARLIER_FORECAST, FORECAST

# Columns of the long tables below, which are in order of line. A line is a series or a sum.
LINE, DATE, VALUE = "line", "date", "value"


def recent_history(panel: Panel, steps: int) -> pd.DataFrame:
    """The known values among each series' last steps."""
    counts = np.minimum(panel.lengths, steps)
    dates = panel.calendar.dates(panel.lengths - counts, counts)
    values = panel.values[ranges(panel.offsets[1:] - counts, counts)]
    return pd.DataFrame({LINE: owners(counts), DATE: dates, VALUE: values}).dropna()


@dataclass(frozen=True)
class Periods:
    roles: list[str]  # By column.
    dates: pd.Index
    of_history: Ints  # The column of each row of the two tables.
    of_forecasts: Ints

    @classmethod
    def of(cls, history: pd.DataFrame, forecasts: pd.DataFrame) -> "Periods":
        starts = forecasts.groupby(LINE)[DATE].first()
        usual_start = starts.mode().max()
        usual_history = history[DATE][history[LINE].isin(starts.index[starts == usual_start])]
        blocks = [
            (ACTUAL, history, ~(history[DATE] < usual_history.min())),
            (FORECAST, forecasts, forecasts[DATE] >= usual_start),
            (EARLIER_ACTUAL, history, history[DATE] < usual_history.min()),
            (EARLIER_FORECAST, forecasts, forecasts[DATE] < usual_start),
        ]
        roles: list[str] = []
        dates = pd.Index(forecasts[DATE][:0])
        of_history, of_forecasts = np.empty(len(history), np.int64), np.empty(len(forecasts), np.int64)
        for role, table, rows in blocks:
            codes, distinct = pd.factorize(table[DATE][rows], sort=True)
            (of_history if table is history else of_forecasts)[rows] = len(roles) + codes
            if len(distinct):
                roles, dates = roles + [role] * len(distinct), dates.append(distinct)
        return cls(roles, dates, of_history, of_forecasts)

    def headers(self) -> tuple[list[Any], str]:
        """The cells that head the columns, and their number format."""
        dates = self.dates.to_timestamp() if isinstance(self.dates, pd.PeriodIndex) else self.dates
        if not isinstance(dates, pd.DatetimeIndex):
            return dates.tolist(), "0"
        if dates.tz is not None or (dates != dates.floor("s")).any() or dates.year.min() < excel_cells.FIRST_YEAR:
            return [_as_text(date) for date in dates], "General"
        if not dates.is_normalized:
            return dates.tolist(), excel_cells.MOMENT if dates.second.any() else "yyyy-mm-dd hh:mm"
        is_monthly = dates.is_month_start.all() or dates.is_month_end.all()
        return dates.tolist(), "mmm yyyy" if is_monthly else excel_cells.DAY


def _as_text(date: pd.Timestamp) -> str:
    is_on_minute = date.second == date.microsecond == date.nanosecond == 0
    return date.isoformat("\n", "minutes" if is_on_minute else "auto").removesuffix("\n00:00")
