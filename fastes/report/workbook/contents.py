"""What goes on each sheet of the planner's workbook."""

import textwrap
import warnings
from collections.abc import Hashable

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.data.failures import SeriesWarning
from fastes.data.groups import Grouping, sum_groups
from fastes.files import excel, planner
from fastes.files.atomic import atomic_file
from fastes.files.cells import as_text
from fastes.report.aggregation_levels import workbook_levels
from fastes.report.briefing import Briefing
from fastes.report.workbook.formatting import Formats
from fastes.report.workbook.sheet_types import DATE, LINE, TableSheet, WideSheet, recent_history
from fastes.results.forecast_tables import ForecastTables

LEAST_HISTORY, MOST_HISTORY = 8, 53  # Periods shown. Between these, a season or the horizon, whichever is longer.
ALL = "All"
GUIDE = {
    planner.FORECASTS: "Grey cells are history and blue ones are forecasts. You may sort, overtype forecasts, and add "
    "rows or columns. Keep the two header rows, so that the sheet can be read back and scored.",
    planner.INTERVALS: "forecast-lo-80 and forecast-hi-80 bound the 80% interval, and forecast-q-90 is the 90% "
    "quantile. They do not follow a forecast that is overtyped.",
    planner.TOTALS: "Sums of the series, with intervals of their own. A failed series is left out, and one that ended "
    "long before the others counts only on the dates of its own forecast. The sums do not follow a forecast that is "
    "overtyped, and edits here are not read back.",
    planner.EXCEPTIONS: "What to look at, with the largest volume at stake first. Steady data leaves it empty.",
    planner.SUMMARY: "What was done for each series, and why.",
    planner.MODEL: "The forecasts as the model made them, and each series' last actual, which is the naive forecast. "
    "Leave it as it is, and fastes accuracy will tell whether the changes in the sheet Forecast helped.",
}


def write_workbook(briefing: Briefing, path: FilePath) -> None:
    """Save a forecast with periods across, and its totals, exceptions and summary."""
    result = briefing.result
    with atomic_file(path) as draft, draft.open("wb") as stream, excel.workbook(stream) as book:
        *series_sheets, model = _series_sheets(result)
        sheets: list[WideSheet | TableSheet] = [*series_sheets]
        for sheet in sheets:  # Fail before the totals and the exceptions, which take longer.
            sheet.check_size()
        sheets += [*_totals_sheets(result), _exceptions_sheet(briefing), _summary_sheet(result), model]
        sheets.append(_about_sheet(briefing, sheets))
        for sheet in sheets:
            sheet.check_size()
        formats = Formats(book)
        for sheet in sheets:
            sheet.write(book.add_worksheet(sheet.name), formats)


def _ids_as_text(table: pd.DataFrame, ids: list[Hashable]) -> pd.DataFrame:
    """An id is a name, even if it is made of digits."""
    table = table.copy(deep=False)
    for name in ids:
        table[name] = table[name].astype(object).map(as_text)
    return table


def _history_length(result: ForecastTables) -> int:
    season = result.panel.periods(result.period).max()
    return int(np.clip(max(season, result.horizon), LEAST_HISTORY, MOST_HISTORY))


def _forecast_lines(table: pd.DataFrame, time: Hashable, horizon: int) -> pd.DataFrame:
    """A wide sheet's `forecasts`, from a table with `horizon` rows to a line. A line that failed has no rows."""
    measures = table.iloc[:, list(table).index("forecast") :]
    lines = pd.DataFrame({LINE: np.arange(len(table)) // horizon, DATE: table[time]})
    return pd.concat([lines, measures], axis=1)[table["forecast"].notna()]


def _series_sheets(result: ForecastTables) -> list[WideSheet]:
    """The sheet of forecasts, that of intervals if there are any, and that of the model's own numbers."""
    panel, ids = result.panel, result.id_columns
    labels = _ids_as_text(panel.labels, ids)
    roles = [planner.ID if name in ids else planner.DESCRIPTION for name in labels]
    if not ids:
        labels.insert(0, "series", [str(panel.names.target)], allow_duplicates=True)
        roles.insert(0, planner.LONE)
    history = recent_history(panel, _history_length(result))
    forecasts = _forecast_lines(result.table, panel.names.time, result.horizon)
    bounds = WideSheet(planner.INTERVALS, labels, roles, history[:0], forecasts.drop(columns="forecast"))
    points, keys = forecasts[[LINE, DATE, "forecast"]], max(len(ids), 1)
    naive = labels.iloc[:, :keys].copy()
    naive.insert(keys, "last actual", panel.last_known(panel.lengths), allow_duplicates=True)
    model = WideSheet(planner.MODEL, naive, [*roles[:keys], planner.NAIVE], history[:0], points, is_locked=True)
    if ((status := result.summary["status"]) != "ok").any():
        labels, roles = pd.concat([labels, status], axis=1), [*roles, ""]
    means = WideSheet(planner.FORECASTS, labels, roles, history, points)
    return [means, bounds, model] if bounds.measures else [means, model]


def _totals_sheets(result: ForecastTables) -> list[WideSheet | TableSheet]:
    """The sheet of totals, unless there is only one series."""
    if not (levels := workbook_levels(result)):
        return []
    try:
        with warnings.catch_warnings(action="ignore", category=SeriesWarning):  # The forecast has named its failures.
            totals = [result.total(by=by, every=1) for by in levels]
    except ValueError as error:  # Series on different calendars cannot be added, but each has its forecast.
        reason = pd.DataFrame({"There are no totals": [str(error)]})
        return [TableSheet(planner.TOTALS, reason, sentences=list(reason), has_filters=False)]
    names = list(dict.fromkeys(name for by in levels for name in by))
    labels: list[list[str]] = []
    histories, forecasts = [], []
    for by, total in zip(levels, totals, strict=True):
        sums = sum_groups(result.panel, Grouping.of(result.panel, by))
        history, coming = recent_history(sums, _history_length(result)), _forecast_lines(total, "start", result.horizon)
        histories.append(history.assign(**{LINE: history[LINE] + len(labels)}))
        forecasts.append(coming.assign(**{LINE: coming[LINE] + len(labels)}))
        level = " / ".join(map(str, by)) or "Total"
        for group in [{}] if sums.ids is None else sums.ids.to_dict("records"):
            labels.append([level, *(as_text(group.get(name, ALL)) for name in names)])
    table = pd.DataFrame(labels, columns=["level", *names])
    return [WideSheet(planner.TOTALS, table, [""] * table.shape[1], pd.concat(histories), pd.concat(forecasts))]


def _exceptions_sheet(briefing: Briefing) -> TableSheet:
    result, ids = briefing.result, briefing.result.id_columns
    found = _ids_as_text(briefing.exceptions, ids)
    if ids:
        descriptions = [name for name in result.panel.labels if name not in found]
        found = found.merge(_ids_as_text(result.panel.labels[[*ids, *descriptions]], ids), how="left", on=ids)
    return TableSheet(planner.EXCEPTIONS, found, len(ids), ["detail"])


def _summary_sheet(result: ForecastTables) -> TableSheet:
    ids = result.id_columns
    return TableSheet(planner.SUMMARY, _ids_as_text(result.summary, ids), len(ids), ["reason", "notes"])


def _about_sheet(briefing: Briefing, sheets: list[WideSheet | TableSheet]) -> TableSheet:
    result, panel = briefing.result, briefing.result.panel
    facts = {
        "Title": briefing.title,
        "Source": briefing.source,
        "Unit": briefing.unit,
        "Column of values": panel.names.target,
        planner.TIME_COLUMN: panel.names.time,
        planner.TIME_ZONE: panel.calendar.type.zone,
        "Series": f"{len(panel):,}",
        "Periods ahead": f"{result.horizon:,}",
        **{f"Sheet {sheet.name}": GUIDE[sheet.name] for sheet in sheets},
    }
    rows = [(name, str(fact)) for name, fact in facts.items() if fact is not None]
    totals = [sheet for sheet in sheets if sheet.name == planner.TOTALS and isinstance(sheet, WideSheet)]
    sums = " ".join(each for sheet in totals for each in sheet.checksums())
    hidden = [(planner.CHECKSUMS, text) for text in textwrap.wrap(sums, excel.MAX_CHARACTERS)]
    table = pd.DataFrame(rows + hidden, columns=["About", "this workbook"])
    return TableSheet(planner.ABOUT, table, sentences=["this workbook"], has_filters=False, hidden=len(hidden))
