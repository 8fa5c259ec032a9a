"""Read the files that have dates but no values to forecast: the future of the regressors, and lists of events.

The names of their columns are known beforehand, so little is guessed.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from fastes.base.arguments import FilePath
from fastes.base.errors import OptionError
from fastes.files.cells import (
    NAMES_LISTED,
    Factor,
    blanks_to_none,
    clean,
    factorize_text,
    fold,
    mentions_total,
    quote_some,
)
from fastes.files.column_roles import fill_ids
from fastes.files.data_rows import check_width, join_date_parts, select_dated_rows
from fastes.files.dates import parse_dates
from fastes.files.extra_columns import RegressorKind, parse_regressor
from fastes.files.layout import DATE, EMPTY, TIME_NAME, Layout, classify_cells, find_header_with
from fastes.files.numbers import find_decimal_mark
from fastes.files.reading import warn_of_notes
from fastes.files.request import Request, TextFormat, name_option
from fastes.files.sheets import Sheet, open_sheets


class _DatedRows(NamedTuple):
    """A sheet's rows that have a date, as cells."""

    body: pd.DataFrame
    time: Factor
    layout: Layout
    request: Request
    delimiter: str | None


def read_future(
    path: FilePath, ids: Sequence[str], time: Sequence[str], kinds: Mapping[str, RegressorKind], text_format: TextFormat
) -> pd.DataFrame:
    """A table of ds, those of `ids` that the file has, and the regressors, each of the kind that it is in the data."""
    dated = _read_dated_rows(path, list(kinds), time, text_format)
    body, layout = dated.body, dated.layout
    keys = {name: column for name in ids for column in layout.lookup(name)}
    columns = dict(zip(kinds, layout.find(list(kinds), "regressors"), strict=True))
    mark = dated.request.decimal or find_decimal_mark(layout.cells[:, list(columns.values())].ravel())
    request = replace(dated.request, decimal=mark)
    labels = fill_ids({column: factorize_text(body[column]) for column in keys.values()}, body, layout, request)
    table = {name: labels[column].expanded() for name, column in keys.items()} | {"ds": dated.time.expanded()}
    for name, column in columns.items():
        table[name] = parse_regressor(body[column], name, request, dated.delimiter, kinds[name])
    warn_of_notes(path, request.notes)
    return pd.DataFrame(table)


def read_events(path: FilePath, time: Sequence[str], text_format: TextFormat) -> pd.DataFrame:
    """A table of ds, event, and the file's other columns as text, with None for an empty cell."""
    dated = _read_dated_rows(path, ["event"], time, text_format)
    body, layout = dated.body, dated.layout
    [event] = layout.find("event", "events")
    if (nameless := factorize_text(body[event]).is_blank()).any():
        raise ValueError(f"Row {body.index[nameless][0] + 1} has no event. Fill it in, or remove the row.")
    if text_format.date_order is None:
        require_one_order(join_date_parts(body, layout).labels)
    others = sorted(set(range(len(layout.names))) - {event, *layout.time, *layout.unnamed})
    table = {layout.names[column]: blanks_to_none(factorize_text(body[column])) for column in others}
    warn_of_notes(path, dated.request.notes)
    return pd.DataFrame(table | {"ds": dated.time.expanded(), "event": factorize_text(body[event]).expanded()})


def require_one_order(labels: pd.Index) -> None:
    """Refuse dates that are valid in both orders. Events follow no calendar, so regularity cannot decide."""
    one, other = (parse_dates(labels, "", order, []) for order in ("dmy", "mdy"))
    if one.valid.all() and other.valid.all() and (differ := one.values != other.values).any():
        raise OptionError(
            f"The order of day and month is unclear in {quote_some(labels[differ][:1])}. "
            f"Name it: {name_option('date_order', 'dmy', 'mdy')}.",
            "date_order",
        )


def _read_dated_rows(path: FilePath, names: list[str], time: Sequence[str], text_format: TextFormat) -> _DatedRows:
    """Read the sheet that has the columns `names`. `time` is what the data calls its column or columns of dates."""
    request = Request(date_order=text_format.date_order, decimal=text_format.decimal)
    sheet, layout = _find_sheet(names, [load() for load in open_sheets(path, text_format.encoding).values()])
    wanted = layout.find(names, "regressors")
    layout.time = _find_time_columns(layout, time, wanted)
    rows = sheet.rows(layout.first_row)
    body, dates = select_dated_rows(rows, layout, wanted, request)
    for row, cells in rows.drop(body.index).map(clean).iterrows():
        label, is_planned = cells[layout.time[0]], any(cells[each] not in ("", layout.names[each]) for each in wanted)
        if is_planned and re.search(r"^$|\d", label) and not mentions_total(" ".join(cells)):
            raise ValueError(f"Row {row + 1} has {label!r}, which is not a date like the others. Give it one day.")
    check_width(body, layout)
    return _DatedRows(body, dates, layout, request, sheet.delimiter)


def _find_sheet(names: list[str], sheets: list[Sheet]) -> tuple[Sheet, Layout]:
    """The one sheet whose header has these names and more."""
    found = [(sheet, layout) for sheet in sheets if (layout := find_header_with(names, sheet.head))]
    if len(found) > 1:
        raise ValueError(f"Several sheets have the columns {quote_some(names)}. Save the one that is meant by itself.")
    if not found:
        lines = (set(map(fold, line)) for sheet in sheets for line in classify_cells(sheet.head)[0])
        nearest = max((line.intersection(map(fold, names)) for line in lines), key=len, default=set())
        missing = [name for name in names if fold(name) not in nearest] or names
        raise ValueError(
            f"The header needs a column of dates, and one named {quote_some(missing, NAMES_LISTED)}. Add or rename it."
        )
    [(sheet, layout)] = found
    if (layout.kinds == EMPTY).all():
        raise ValueError("There are no rows below the header. Add some, or leave the file out.")
    return sheet, layout


def _find_time_columns(layout: Layout, names: Sequence[str], taken: list[int]) -> list[int]:
    """Those named as in the data, or else the one that holds dates, or else the one with a name for time."""
    free = [column for column in range(len(layout.names)) if column not in taken]
    dated = layout.columns_mostly_of(DATE, free)
    named = [column for name in names for column in layout.lookup(name)]
    if named and len(named) == len(names) and not set(dated) - set(named):
        return named
    if len(found := dated or layout.matching(TIME_NAME, free)) != 1:
        count = "several" if found else "none"
        raise ValueError(
            f"One column of dates is needed, with a row for each date. {layout.quote_names()} has {count}."
        )
    return found
