"""The two types of sheet: a plain table, and a wide sheet with a column for each period.

A wide sheet has a row for each line and measure. A line is a series or a sum, and a measure is its forecast, a bound or
a quantile. A line's history is on its first row.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, ranges, segment_ids
from fastes.data.panel import Panel
from fastes.files import excel, planner
from fastes.report.workbook import formatting
from fastes.report.workbook.formatting import Formats

HEADER_ROWS = 2
PERIOD_WIDTH = 13
ACTUALS_IN_VIEW = 4  # When the sheet opens. The others lie to the left.
TOO_LARGE = "Forecast fewer series, periods or quantiles at a time, or write .csv or .parquet instead."

# The columns of a wide sheet's long tables, which are sorted by line.
LINE, DATE, VALUE = "line", "date", "value"


@dataclass(frozen=True)
class TableSheet:
    """A table as it stands, under one header row."""

    name: str
    table: pd.DataFrame
    frozen: int = 0  # Leading columns that stay in view.
    sentences: Sequence[Hashable] = ()  # Columns that wrap.
    has_filters: bool = True
    hidden: int = 0  # Rows at the end.

    def check_size(self) -> None:
        excel.check_shape(f"The sheet {self.name}", *self.table.shape)

    def write(self, sheet: Any, formats: Formats) -> None:
        table = self.table
        wraps = [name in self.sentences for name in table]
        widths = [
            formatting.column_width(column, formatting.WIDEST_SENTENCE if wrap else formatting.WIDEST_NAME)
            for (_, column), wrap in zip(table.items(), wraps, strict=True)
        ]
        formatting.set_up_sheet(sheet, widths, self.frozen, headers=1)
        if self.has_filters:
            sheet.autofilter(0, 0, len(table), len(widths) - 1)
            sheet.set_row(0, 2 * formatting.LINE_HEIGHT)  # The filters' buttons sit in a line of their own.
        styles = [
            formatting.NUMBER if dtype.kind in "fiu" else formatting.LABEL | {"text_wrap": wrap}
            for dtype, wrap in zip(table.dtypes, wraps, strict=True)
        ]
        for column, name in enumerate(table):
            excel.write_cell(sheet, 0, column, str(name), formats.get(formatting.HEADER | styles[column]))
        formatting.fit_row_heights(sheet, table.loc[:, wraps])
        blocks, rows = [], np.arange(len(table)) + 1
        for row in rows[len(rows) - self.hidden :].tolist():
            sheet.set_row(row, options={"hidden": True})
        for column, style in enumerate(styles):
            blocks += formatting.column_blocks(sheet, rows, column, table.iloc[:, column], style, formats)
        sheet.write_blocks(blocks)


@dataclass(frozen=True)
class WideSheet:
    """Labels on the left and periods across, under two header rows: each column's role, then its name or date."""

    name: str
    labels: pd.DataFrame  # A row per line.
    roles: list[str]  # The word above each column of labels, by which the sheet is read back.
    history: pd.DataFrame  # LINE, DATE and VALUE.
    forecasts: pd.DataFrame  # LINE, DATE and a column for each measure.
    is_locked: bool = False

    @property
    def measures(self) -> list[str]:
        return list(self.forecasts.columns.drop([LINE, DATE]))

    @cached_property
    def periods(self) -> "PeriodColumns":
        return PeriodColumns.of(self.history, self.forecasts)

    @cached_property
    def _first_period(self) -> int:
        """The column after the labels, and after the measure's name unless all rows are forecasts."""
        return len(self.roles) + (self.measures != ["forecast"])

    def checksums(self) -> list[str]:
        """Of the forecasts in each row and in each column, by which the reader finds an edit."""
        columns = np.unique(self.periods.of_forecasts, return_inverse=True)[1]
        numbers = np.zeros((len(self.labels), len(self.measures), columns.max(initial=0) + 1))
        numbers[self.forecasts[LINE].to_numpy(), :, columns] = self.forecasts[self.measures].to_numpy(float)
        numbers = np.where(np.isfinite(numbers), numbers, 0).reshape(-1, numbers.shape[2])
        return planner.checksums(numbers) + planner.checksums(numbers.T)

    def check_size(self) -> None:
        rows, columns = len(self.labels) * len(self.measures), self._first_period + len(self.periods.roles)
        excel.check_shape(f"The sheet {self.name}", rows, columns, TOO_LARGE, HEADER_ROWS)

    def write(self, sheet: Any, formats: Formats) -> None:
        if self.is_locked:  # With no password: it guards against a slip.
            sheet.protect(options={"autofilter": True, "format_columns": True})
        sizes = self._line_sizes()
        self._write_header(sheet, formats, sizes.max())
        first_rows = HEADER_ROWS + np.arange(len(self.labels)) * len(self.measures)
        classes = formatting.size_classes(sizes)

        def numbers(table: pd.DataFrame, name: str, down: int, columns: Ints, style: dict[str, Any]) -> Any:
            lines = table[LINE].to_numpy()
            forms = [formats.get(style, form) for form in formatting.NUMBER_FORMATS.values()]
            rows, values = first_rows[lines] + down, table[name].to_numpy(float)
            has_fractions = np.bincount(lines, np.abs(np.modf(values)[0]) > 0, len(sizes)) > 0
            codes = np.where(has_fractions | (sizes >= formatting.HUGE), classes, 0)[lines]  # Counts have no decimals.
            return sheet.numbers(rows, self._first_period + columns, values, forms, codes)

        blocks = [numbers(self.history, VALUE, 0, self.periods.of_history, formatting.ACTUAL)]
        for down, measure in enumerate(self.measures):
            style = formatting.FORECAST if measure == "forecast" else formatting.BOUND
            blocks.append(numbers(self.forecasts, measure, down, self.periods.of_forecasts, style))
        labels = [cells.repeat(len(self.measures)) for _, cells in self.labels.items()]
        labels.append(pd.Series(self.measures * len(self.labels)))
        rows = HEADER_ROWS + np.arange(len(labels[0]))
        # Bounds that lie under a forecast are set off from it.
        is_under = (labels[-1] != "forecast").to_numpy() & ("forecast" in self.measures)
        for column, cells in enumerate(labels[: self._first_period]):
            for part, style in (~is_under, formatting.LABEL), (is_under, formatting.LABEL | formatting.BOUND):
                blocks += formatting.column_blocks(sheet, rows[part], column, cells[part], style, formats)
        sheet.write_blocks(blocks)

    def _line_sizes(self) -> Floats:
        """Each line's largest number, which sets its decimals."""
        past, coming = np.zeros((2, len(self.labels)))
        np.fmax.at(past, self.history[LINE].to_numpy(), self.history[VALUE].abs().to_numpy())
        np.fmax.at(coming, self.forecasts[LINE].to_numpy(), self.forecasts[self.measures].abs().max(axis=1).to_numpy())
        # What is left of an item that no longer sells should read as 0, not as 3.10E-09.
        is_negligible = (past == 0) & (coming < formatting.TINY) & (coming >= 1).any()
        return np.where(is_negligible, 0, np.maximum(past, coming))

    def _write_header(self, sheet: Any, formats: Formats, largest: float) -> None:
        first, roles = self._first_period, self.periods.roles
        labels = [*(column for _, column in self.labels.items()), pd.Series(self.measures, name="measure")][:first]
        period_width = max(PERIOD_WIDTH, formatting.number_width(largest))
        widths = [formatting.column_width(column) for column in labels] + [period_width] * len(roles)
        # The sheet opens on the forecast, if what tells the rows apart then stays in view.
        ids_suffice = self.measures == ["forecast"] and planner.ID in self.roles
        identifying = self.roles.count(planner.ID) if ids_suffice else first
        skipped = roles.count(planner.ACTUAL) - ACTUALS_IN_VIEW
        is_scrolled = skipped > 0 and formatting.count_freezable(widths) >= identifying
        formatting.set_up_sheet(sheet, widths, first, HEADER_ROWS, first + skipped if is_scrolled else 0)
        sheet.autofilter(1, 0, 1 + len(self.labels) * len(self.measures), len(widths) - 1)

        styles: list[dict[str, Any]] = []
        for role, before in zip(roles, ["", *roles], strict=False):
            is_actual = role in (planner.ACTUAL, planner.EARLIER_ACTUAL)
            style = (formatting.ACTUAL_HEADER if is_actual else formatting.FORECAST_HEADER) | {"align": "right"}
            styles.append(style | formatting.EDGE if role != before else style)
        for column, role in enumerate([*self.roles, planner.MEASURE][:first]):
            excel.write_cell(sheet, 0, column, role, formats.get(formatting.ROLE))
        for column, (role, style) in enumerate(zip(roles, styles, strict=True), first):
            excel.write_cell(sheet, 0, column, role, formats.get(formatting.ROLE | style))

        dates, form = self.periods.headers()
        # The filters' buttons sit in a line of their own, under the dates.
        sheet.set_row(1, formatting.LINE_HEIGHT * (3 if "hh" in form or "\n" in str(dates[0]) else 2))
        for column, label in enumerate(labels):
            excel.write_cell(sheet, 1, column, str(label.name), formats.get(formatting.HEADER))
        for column, (date, style) in enumerate(zip(dates, styles, strict=True), first):
            wrapped = formatting.HEADER | style | {"text_wrap": True}
            excel.write_cell(sheet, 1, column, date, formats.get(wrapped, form))


@dataclass(frozen=True)
class PeriodColumns:
    """Which period goes in which column: recent history, then the forecast.

    Series that ended before most others would fill the first columns with periods that are empty for the rest. The
    periods that only they have go to the right, as earlier actuals and earlier forecasts.
    """

    roles: list[str]  # By column.
    dates: pd.Index
    of_history: Ints  # For each row of the history, its column.
    of_forecasts: Ints  # The same for the forecasts.

    @classmethod
    def of(cls, history: pd.DataFrame, forecasts: pd.DataFrame) -> "PeriodColumns":
        starts = forecasts.groupby(LINE)[DATE].first()
        usual_start = starts.mode().max()
        usual_history = history[DATE][history[LINE].isin(starts.index[starts == usual_start])]
        blocks = [
            (planner.ACTUAL, history, ~(history[DATE] < usual_history.min())),
            (planner.FORECAST, forecasts, forecasts[DATE] >= usual_start),
            (planner.EARLIER_ACTUAL, history, history[DATE] < usual_history.min()),
            (planner.EARLIER_FORECAST, forecasts, forecasts[DATE] < usual_start),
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
        if dates.tz is not None or (dates != dates.floor("s")).any() or dates.year.min() < excel.FIRST_YEAR:
            return [_date_text(date) for date in dates], "General"
        if not dates.is_normalized:
            return dates.tolist(), excel.MOMENT if dates.second.any() else "yyyy-mm-dd hh:mm"
        is_monthly = dates.is_month_start.all() or dates.is_month_end.all()
        return dates.tolist(), "mmm yyyy" if is_monthly else excel.DAY


def _date_text(date: pd.Timestamp) -> str:
    is_on_minute = date.second == date.microsecond == date.nanosecond == 0
    return date.isoformat("\n", "minutes" if is_on_minute else "auto").removesuffix("\n00:00")


def recent_history(panel: Panel, steps: int) -> pd.DataFrame:
    """The known values among each series' last steps, as a wide sheet's `history`."""
    counts = np.minimum(panel.lengths, steps)
    dates = panel.calendar.dates(panel.lengths - counts, counts)
    values = panel.values[ranges(panel.offsets[1:] - counts, counts)]
    return pd.DataFrame({LINE: segment_ids(counts), DATE: dates, VALUE: values}).dropna()
