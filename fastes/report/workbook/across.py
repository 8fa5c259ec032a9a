"""A sheet with periods across: a row for each line and measure, with the line's history on its first row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.files import excel, excel_cells, planner
from fastes.report.workbook import styles
from fastes.report.workbook.periods import DATE, LINE, VALUE, Periods
from fastes.report.workbook.styles import Styles
from fastes.report.workbook.tables import LINE_HEIGHT, by_type, frozen_columns, lay_out, width_of

HEADERS = 2
PERIOD_WIDTH = 13
ACTUALS_IN_VIEW = 4  # When the sheet opens. The others lie to the left.
TOO_LARGE = "Forecast fewer series, periods or quantiles at a time, or write .csv or .parquet instead."


@dataclass(frozen=True)
class Across:
    name: str
    labels: pd.DataFrame  # A row per line.
    roles: list[str]  # The word above each column of labels.
    history: pd.DataFrame  # LINE, DATE and VALUE.
    forecasts: pd.DataFrame  # LINE, DATE and a column for each measure.

    @property
    def measures(self) -> list[str]:
        return list(self.forecasts.columns.drop([LINE, DATE]))

    @cached_property
    def periods(self) -> Periods:
        return Periods.of(self.history, self.forecasts)

    @cached_property
    def _first_period(self) -> int:
        """The column after the labels, and after the measure's name unless all rows are forecasts."""
        return len(self.roles) + (self.measures != ["forecast"])

    def check(self) -> None:
        rows, columns = len(self.labels) * len(self.measures), self._first_period + len(self.periods.roles)
        excel.check_shape(f"The sheet {self.name}", rows, columns, TOO_LARGE, HEADERS)

    def write(self, sheet: Any, style: Styles) -> None:
        sizes = self._sizes()
        self._write_header(sheet, style, sizes.max())
        first_rows = HEADERS + np.arange(len(self.labels)) * len(self.measures)
        classes = styles.size_classes(sizes)

        def numbers(table: pd.DataFrame, name: str, down: int, columns: Ints, look: dict[str, Any]) -> Any:
            lines, forms = table[LINE].to_numpy(), [style(look, form) for form in styles.NUMBER_FORMATS.values()]
            rows, values = first_rows[lines] + down, table[name].to_numpy(float)
            has_fractions = np.bincount(lines, np.abs(np.modf(values)[0]) > 0, len(sizes)) > 0
            codes = np.where(has_fractions | (sizes >= styles.HUGE), classes, 0)[lines]  # Counts have no decimals.
            return sheet.numbers(rows, self._first_period + columns, values, forms, codes)

        blocks = [numbers(self.history, VALUE, 0, self.periods.of_history, styles.ACTUAL)]
        for down, measure in enumerate(self.measures):
            look = styles.FORECAST if measure == "forecast" else styles.BOUND
            blocks.append(numbers(self.forecasts, measure, down, self.periods.of_forecasts, look))
        labels = [cells.repeat(len(self.measures)) for _, cells in self.labels.items()]
        labels.append(pd.Series(self.measures * len(self.labels)))
        rows = HEADERS + np.arange(len(labels[0]))
        # Bounds that lie under a forecast are set off from it.
        is_under = (labels[-1] != "forecast").to_numpy() & ("forecast" in self.measures)
        for column, cells in enumerate(labels[: self._first_period]):
            for part, look in (~is_under, styles.NAME), (is_under, styles.NAME | styles.BOUND):
                blocks += by_type(sheet, rows[part], column, cells[part], look, style)
        sheet.write_blocks(blocks)

    def _sizes(self) -> Floats:
        """Each line's largest number, which sets its decimals."""
        past, coming = np.zeros((2, len(self.labels)))
        np.fmax.at(past, self.history[LINE].to_numpy(), self.history[VALUE].abs().to_numpy())
        np.fmax.at(coming, self.forecasts[LINE].to_numpy(), self.forecasts[self.measures].abs().max(axis=1).to_numpy())
        # What is left of an item that no longer sells should read as 0, not as 3.10E-09.
        is_trace = (past == 0) & (coming < styles.TINY) & (coming >= 1).any()
        return np.where(is_trace, 0, np.maximum(past, coming))

    def _write_header(self, sheet: Any, style: Styles, largest: float) -> None:
        first, roles = self._first_period, self.periods.roles
        labels = [*(column for _, column in self.labels.items()), pd.Series(self.measures, name="measure")][:first]
        period_width = max(PERIOD_WIDTH, styles.number_width(largest))
        widths = [width_of(column) for column in labels] + [period_width] * len(roles)
        # The sheet opens on the forecast, if what tells the rows apart then stays in view.
        naming = self.roles.count(planner.ID) if self.measures == ["forecast"] and planner.ID in self.roles else first
        skipped = roles.count(planner.ACTUAL) - ACTUALS_IN_VIEW
        is_scrolled = skipped > 0 and frozen_columns(widths) >= naming
        lay_out(sheet, widths, first, HEADERS, first + skipped if is_scrolled else 0)
        sheet.autofilter(1, 0, 1 + len(self.labels) * len(self.measures), len(widths) - 1)

        looks: list[dict[str, Any]] = []
        for role, before in zip(roles, ["", *roles], strict=False):
            is_actual = role in (planner.ACTUAL, planner.EARLIER_ACTUAL)
            look = (styles.ACTUAL_HEADER if is_actual else styles.FORECAST_HEADER) | {"align": "right"}
            looks.append(look | styles.EDGE if role != before else look)
        for column, role in enumerate([*self.roles, planner.MEASURE][:first]):
            excel_cells.write_cell(sheet, 0, column, role, style(styles.ROLE))
        for column, (role, look) in enumerate(zip(roles, looks, strict=True), first):
            excel_cells.write_cell(sheet, 0, column, role, style(styles.ROLE | look))

        dates, form = self.periods.headers()
        # The filters' buttons sit in a line of their own, under the dates.
        sheet.set_row(1, LINE_HEIGHT * (3 if "hh" in form or "\n" in str(dates[0]) else 2))
        for column, label in enumerate(labels):
            excel_cells.write_cell(sheet, 1, column, str(label.name), style(styles.HEADER))
        for column, (date, look) in enumerate(zip(dates, looks, strict=True), first):
            excel_cells.write_cell(sheet, 1, column, date, style(styles.HEADER | look | {"text_wrap": True}, form))
