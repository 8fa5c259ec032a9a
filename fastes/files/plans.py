"""Tables of dates that have no values to forecast: the coming values of regressors, and events."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.base.errors import OptionError

from . import kept
from .advice import setting
from .cells import TOTAL, Coded, clean, fold, some, texts
from .dates import parse_dates
from .layout import DATE, EMPTY, LISTED, TIME_NAME, Layout, Request, classified
from .numbers import proven_mark
from .reading import check_width, warn_of
from .series import Columns, complete_ids, dated_rows, time_labels
from .sources import Sheet, open_sheets


class Spelling(NamedTuple):
    """How the file is written, where it does not tell."""

    encoding: str = "utf-8"
    date_order: str | None = None
    decimal: str | None = None


class Plan(NamedTuple):
    """The dated rows of a sheet, as cells."""

    body: pd.DataFrame
    time: Coded
    layout: Layout
    request: Request
    delimiter: str | None

    def others(self, used: Sequence[int]) -> list[int]:
        taken = {*used, *self.layout.time, *self.layout.unnamed}
        return [column for column in range(len(self.layout.names)) if column not in taken]


def read_future(
    path: FilePath, ids: Sequence[str], time: Sequence[str], kinds: Mapping[str, kept.Kind], spelling: Spelling
) -> pd.DataFrame:
    """A table of ds, those of `ids` that the file has, and the regressors, each of the kind that it is in the data."""
    plan = _plan(path, list(kinds), time, spelling)
    body, layout = plan.body, plan.layout
    keys = {name: column for name in ids for column in layout.present(name)}
    columns = dict(zip(kinds, layout.find(list(kinds), "regressors"), strict=True))
    mark = plan.request.decimal or proven_mark(layout.cells[:, list(columns.values())].ravel())
    request = replace(plan.request, decimal=mark)
    labels = complete_ids({column: texts(body[column]) for column in keys.values()}, body, layout, request)
    table = {name: labels[column].expanded() for name, column in keys.items()} | {"ds": plan.time.expanded()}
    for name, column in columns.items():
        table[name] = kept.regressor(body[column], name, request, plan.delimiter, kinds[name])
    warn_of(path, request.notes)
    return pd.DataFrame(table)


def read_events(path: FilePath, time: Sequence[str], spelling: Spelling) -> pd.DataFrame:
    """A table of ds, event, and the file's other columns as text, with None for an empty cell."""
    plan = _plan(path, ["event"], time, spelling)
    body, layout = plan.body, plan.layout
    [event] = layout.find("event", "events")
    if (nameless := texts(body[event]).where("")).any():
        raise ValueError(f"Row {body.index[nameless][0] + 1} has no event. Fill it in, or remove the row.")
    if spelling.date_order is None:
        _require_one_order(time_labels(body, layout).labels)
    table = {layout.names[column]: kept.or_none(texts(body[column])) for column in plan.others([event])}
    warn_of(path, plan.request.notes)
    return pd.DataFrame(table | {"ds": plan.time.expanded(), "event": texts(body[event]).expanded()})


def _require_one_order(labels: pd.Index) -> None:
    """Events follow no calendar, so the more regular reading is no likelier."""
    one, other = (parse_dates(labels, "", order, []) for order in ("dmy", "mdy"))
    if one.valid.all() and other.valid.all() and (differ := one.values != other.values).any():
        raise OptionError(
            f"The order of day and month is unclear in {some(labels[differ][:1])}. "
            f"Name it: {setting('date_order', 'dmy', 'mdy')}.",
            "date_order",
        )


def _plan(path: FilePath, names: list[str], time: Sequence[str], spelling: Spelling) -> Plan:
    request = Request(None, None, None, None, spelling.date_order, spelling.decimal)
    sheet, layout = _headed_by(names, [load() for load in open_sheets(path, spelling.encoding).values()])
    wanted = layout.find(names, "regressors")
    layout.time = _time_columns(layout, time, wanted)
    rows = sheet.rows(layout.first)
    body, dates = dated_rows(rows, layout, Columns([], wanted, [], []), request)
    for row, cells in rows.drop(body.index).map(clean).iterrows():
        label, is_planned = cells[layout.time[0]], any(cells[each] not in ("", layout.names[each]) for each in wanted)
        if is_planned and re.search(r"^$|\d", label) and not TOTAL.search(fold(" ".join(cells))):
            raise ValueError(f"Row {row + 1} has {label!r}, which is not a date like the others. Give it one day.")
    check_width(body, layout)
    return Plan(body, dates, layout, request, sheet.delimiter)


def _headed_by(names: list[str], sheets: list[Sheet]) -> tuple[Sheet, Layout]:
    """The one sheet with a row that has these names and more. That row is its header."""
    found, wanted, nearest = [], set(map(fold, names)), set[str]()
    for sheet in sheets:
        cells, kinds = classified(sheet.head)
        for row, line in enumerate(cells):
            present = set(map(fold, line)) - {""}
            nearest = max(nearest, wanted & present, key=len)
            if wanted < present:
                found.append((sheet, Layout.below(row, cells, kinds)))
                break
    if len(found) > 1:
        raise ValueError(f"Several sheets have the columns {some(names)}. Save the one that is meant by itself.")
    if not found:
        missing = [name for name in names if fold(name) not in nearest] or names
        raise ValueError(
            f"The header needs a column of dates, and one named {some(missing, LISTED)}. Add or rename it."
        )
    if (found[0][1].kinds == EMPTY).all():
        raise ValueError("There are no rows below the header. Add some, or leave the file out.")
    return found[0]


def _time_columns(layout: Layout, names: Sequence[str], taken: list[int]) -> list[int]:
    """Those named as in the data, or else the one that holds dates, or else the one with a name for time."""
    free = [column for column in range(len(layout.names)) if column not in taken]
    dates, filled = ((layout.kinds == DATE).sum(axis=0), np.count_nonzero(layout.kinds != EMPTY, axis=0))
    dated = [column for column in free if 2 * dates[column] > filled[column]]
    named = [column for name in names for column in layout.present(name)]
    if named and len(named) == len(names) and not set(dated) - set(named):
        return named
    if len(found := dated or layout.named(TIME_NAME, free)) != 1:
        count = "several" if found else "none"
        raise ValueError(f"One column of dates is needed, with a row for each date. {layout.listed()} has {count}.")
    return found
