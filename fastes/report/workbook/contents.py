"""What goes on each sheet of the planner's workbook."""

import warnings
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.data.failures import SeriesWarning
from fastes.data.groups import Grouping
from fastes.data.summing import summed
from fastes.files import excel, planner
from fastes.files.cells import as_text
from fastes.files.writing import atomic
from fastes.report.levels import levels_shown
from fastes.report.workbook.across import Across
from fastes.report.workbook.periods import DATE, LINE, recent_history
from fastes.report.workbook.styles import Styles
from fastes.report.workbook.tables import Table

if TYPE_CHECKING:
    from fastes.results.forecast import Forecast

LEAST_HISTORY, MOST_HISTORY = 8, 53  # Periods shown. Between these, a season or the horizon, whichever is longer.
ALL = "All"
GUIDE = {
    planner.FORECASTS: "Grey cells are history and blue ones are forecasts. You may sort, overtype forecasts, and add "
    "rows or columns. Keep the two header rows, so that the sheet can be read back and scored.",
    planner.INTERVALS: "forecast-lo-80 and forecast-hi-80 bound the 80% interval, and forecast-q-90 is the 90% "
    "quantile. They do not follow a forecast that is overtyped.",
    planner.TOTALS: "Sums of the series, with intervals of their own. A failed series is left out, and one "
    "that ended early counts only on the dates of its own forecast. The sums do not follow a forecast that is "
    "overtyped.",
    planner.EXCEPTIONS: "What to look at, with the largest volume at stake first. Steady data leaves it empty.",
    planner.SUMMARY: "What was done for each series, and why.",
}


def write_workbook(result: "Forecast", path: FilePath, previous: Any = None) -> None:
    """Save a forecast with periods across, and its totals, exceptions and summary. `previous` is for the exceptions."""
    with atomic(path) as draft, draft.open("wb") as stream, excel.workbook(stream) as book:
        sheets: list[Across | Table] = [*_series_sheets(result)]
        for sheet in sheets:  # Before the longer work of the others.
            sheet.check()
        sheets += [*_totals(result), _exceptions(result, previous), _summary(result)]
        sheets.append(_about(result, [sheet.name for sheet in sheets]))
        for sheet in sheets:
            sheet.check()
        style = Styles(book)
        for sheet in sheets:
            sheet.write(book.add_worksheet(sheet.name), style)


def _ids(result: "Forecast") -> list[Hashable]:
    return [] if result.panel.ids is None else list(result.panel.ids)


def _with_text(table: pd.DataFrame, ids: list[Hashable]) -> pd.DataFrame:
    """An id is a name, even if it is made of digits."""
    table = table.copy(deep=False)
    for name in ids:
        table[name] = table[name].astype(object).map(as_text)
    return table


def _history_shown(result: "Forecast") -> int:
    season = result.panel.periods(result.period).max()
    return int(np.clip(max(season, result.horizon), LEAST_HISTORY, MOST_HISTORY))


def _by_line(table: pd.DataFrame, time: Hashable, horizon: int) -> pd.DataFrame:
    """The dates and measures of a table with `horizon` rows to a line. A line that failed has no rows left."""
    measures = table.iloc[:, list(table).index("forecast") :]
    lines = pd.DataFrame({LINE: np.arange(len(table)) // horizon, DATE: table[time]})
    return pd.concat([lines, measures], axis=1)[table["forecast"].notna()]


def _series_sheets(result: "Forecast") -> list[Across]:
    panel, ids = result.panel, _ids(result)
    labels = _with_text(panel.labels, ids)
    roles = [planner.ID if name in ids else planner.DESCRIPTION for name in labels]
    if not ids:
        labels.insert(0, "series", [str(panel.names.target)], allow_duplicates=True)
        roles.insert(0, planner.LONE)
    history = recent_history(panel, _history_shown(result))
    forecasts = _by_line(result.table, panel.names.time, result.horizon)
    bounds = Across(planner.INTERVALS, labels, roles, history[:0], forecasts.drop(columns="forecast"))
    if ((status := result.summary["status"]) != "ok").any():
        labels, roles = pd.concat([labels, status], axis=1), [*roles, ""]
    means = Across(planner.FORECASTS, labels, roles, history, forecasts[[LINE, DATE, "forecast"]])
    return [means, bounds] if bounds.measures else [means]


def _totals(result: "Forecast") -> list[Across | Table]:
    if not (levels := levels_shown(result)):
        return []
    try:
        with warnings.catch_warnings(action="ignore", category=SeriesWarning):  # The forecast has named its failures.
            totals = [result.total(by=by, every=1) for by in levels]
    except ValueError as error:  # Series on different calendars cannot be added, but each has its forecast.
        reason = pd.DataFrame({"There are no totals": [str(error)]})
        return [Table(planner.TOTALS, reason, sentences=list(reason), is_list=False)]
    names = list(dict.fromkeys(name for by in levels for name in by))
    labels: list[list[str]] = []
    histories, forecasts = [], []
    for by, total in zip(levels, totals, strict=True):
        sums = summed(result.panel, Grouping.of(result.panel, by))
        history, coming = recent_history(sums, _history_shown(result)), _by_line(total, "start", result.horizon)
        histories.append(history.assign(**{LINE: history[LINE] + len(labels)}))
        forecasts.append(coming.assign(**{LINE: coming[LINE] + len(labels)}))
        level = " / ".join(map(str, by)) or "Total"
        for group in [{}] if sums.ids is None else sums.ids.to_dict("records"):
            labels.append([level, *(as_text(group.get(name, ALL)) for name in names)])
    table = pd.DataFrame(labels, columns=["level", *names])
    return [Across(planner.TOTALS, table, [""] * table.shape[1], pd.concat(histories), pd.concat(forecasts))]


def _exceptions(result: "Forecast", previous: Any) -> Table:
    ids = _ids(result)
    found = _with_text(result.exceptions(previous), ids)
    if ids:
        descriptions = [name for name in result.panel.labels if name not in found]
        found = found.merge(_with_text(result.panel.labels[[*ids, *descriptions]], ids), how="left", on=ids)
    return Table(planner.EXCEPTIONS, found, len(ids), ["detail"])


def _summary(result: "Forecast") -> Table:
    ids = _ids(result)
    return Table(planner.SUMMARY, _with_text(result.summary, ids), len(ids), ["reason", "notes"])


def _about(result: "Forecast", sheets: list[str]) -> Table:
    panel = result.panel
    facts = {
        "Column of values": panel.names.target,
        planner.TIME_COLUMN: panel.names.time,
        planner.TIME_ZONE: panel.calendar.type.zone,
        "Series": f"{len(panel):,}",
        "Periods ahead": f"{result.horizon:,}",
        **{f"Sheet {name}": GUIDE[name] for name in sheets},
    }
    rows = [(name, str(fact)) for name, fact in facts.items() if fact is not None]
    return Table(planner.ABOUT, pd.DataFrame(rows, columns=["About", "this workbook"]), 0, ["this workbook"], False)
