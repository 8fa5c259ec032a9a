"""Tell the rows of data below a header from the rest: titles, footnotes, repeated headers and totals.

`rows` are all the cells below the header, and `body` is the data among them. Both keep the sheet's row numbers as
their index. Every row that is dropped goes into the request's notes.
"""

import re

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Mask
from fastes.base.display import format_date
from fastes.base.errors import OptionError
from fastes.files.cells import (
    TOTAL,
    Factor,
    clean,
    combine_codes,
    factorize,
    factorize_text,
    fold,
    join_labels,
    mentions_total,
    quote_some,
)
from fastes.files.dates import DATE_PARTS, fiscal_to_calendar, is_part_of_year, parse_dates
from fastes.files.layout import BUYER_NAME, EMPTY, NUMBER, TEXT, Layout, classify_cell
from fastes.files.request import Request, name_option

PART_FORMATS = {"quarter": "Q{}", "week": "W{}", "hour": "{}:00"}  # How a bare number is written in a joined date.
ROUNDING = 1e-4  # The share by which a total may differ from the sum of the rounded figures.


def select_rows(rows: pd.DataFrame, layout: Layout, values: list[int], request: Request) -> tuple[pd.DataFrame, Factor]:
    """The body and each row's time. `values` are the columns that may hold values.

    Where no column has the whole date, the time is the row's year, one label for all rows, or a count from 1.
    """
    if layout.time and not layout.periods:
        body, time = select_dated_rows(rows, layout, values, request)
    else:
        body = _select_rows_with_values(rows, layout, values, request)
        if layout.time:
            time = factorize_text(body[layout.time[0]])
        elif layout.periods:
            time = Factor(np.zeros(len(body), int), pd.Index([""]))
        else:
            time = Factor(np.arange(len(body)), pd.RangeIndex(1, len(body) + 1))
    if body.empty:
        raise ValueError(f"There are no rows of numbers below the header: {layout.quote_names()}.")
    check_width(body, layout)
    return body, time


def select_dated_rows(
    rows: pd.DataFrame, layout: Layout, values: list[int], request: Request
) -> tuple[pd.DataFrame, Factor]:
    """The rows that have a date, and their dates. A row with a value but no date is an error, unless it is a total."""
    codes, labels = join_date_parts(rows, layout)
    name = layout.join_names(layout.time)
    labels = fiscal_to_calendar(labels, request.notes) if len(layout.time) == 2 else labels
    times = parse_dates(labels, name, request.date_order, request.notes, request.clock)
    if times.valid.all():
        return rows, Factor(codes, labels).relabel(times.values)
    if times.coarse.any():
        request.notes.append(f"Left out the rows for longer periods than the rest: {quote_some(labels[times.coarse])}.")
    keep = times.valid[codes]
    first, last = rows.index[keep][[0, -1]] if keep.any() else (0, np.inf)
    undated = ~keep & ~times.coarse[codes]
    undated[undated] = (rows[undated].notna() & (rows[undated].astype(object) != "")).any(axis=1)
    left_out = []
    for row, label, cells in zip(
        rows.index[undated], labels[codes[undated]], rows[undated].to_numpy(object), strict=True
    ):
        line, label = [clean(cell) for cell in cells], clean(label)
        is_word = not re.search(r"\d", label)
        is_note = is_word and (row > last or (row < first and label and not is_part_of_year(label)))
        is_summary = is_note or mentions_total(" ".join(line))
        has_value = any(classify_cell(line[c]) == NUMBER and line[c] != layout.names[c] for c in values)
        if has_value and not is_summary and (row < last or classify_cell(label) != TEXT or label[0].isdigit()):
            raise OptionError(
                f"Row {row + 1} has a value, but {quote_some([label])} in column {name!r} is not a date like the "
                f"others. Dates need a year. Correct it, or choose another {name_option('time_col')} "
                f"or {name_option('date_order')}.",
                "time_col",
            )
        if label == name and row < last and any(line[c] not in ("", layout.names[c]) for c in values):
            raise ValueError(f"Row {row + 1} starts a second table. Put each table in a file or sheet of its own.")
        buyers = layout.matching(BUYER_NAME, range(len(layout.names))) if has_value else []
        left_out += [(row, [text for column, text in enumerate(line) if column not in buyers])] * any(line)
    _note_dropped_rows(left_out, "without a date", request)
    if not keep.any():
        raise OptionError(
            f"Column {name!r} holds no dates. Choose from {layout.quote_names()} with {name_option('time_col')}.",
            "time_col",
        )
    dates = Factor(codes, times.values).take(np.flatnonzero(keep))
    return rows[keep], dates.relabel(dates.labels)


def join_date_parts(rows: pd.DataFrame, layout: Layout) -> Factor:
    """The time column, or its parts joined into one label, such as "2024 Q1"."""
    if len(layout.time) == 1:
        return factorize(rows[layout.time[0]])
    parts = []
    for column in layout.time:
        form = next((form for part, form in PART_FORMATS.items() if layout.matching(DATE_PARTS[part], [column])), "{}")
        part = factorize_text(rows[column])
        labels = [form.format(text) if text.isdecimal() else format_date(text) for text in part.labels]
        parts.append(part.relabel(labels))
    # A year is often written only beside its first month.
    blank = parts[1].is_blank()
    filled = parts[0].fill_down()
    codes = np.where(blank, parts[0].codes, parts[0].labels.get_indexer(filled.labels)[filled.codes])
    return join_labels([Factor(codes, parts[0].labels), *parts[1:]], " ")


def _select_rows_with_values(rows: pd.DataFrame, layout: Layout, values: list[int], request: Request) -> pd.DataFrame:
    """For a table with no column of dates: the rows that hold values, and are neither a header nor a footnote."""
    block = rows[values]
    if all(dtype.kind in "fiu" for dtype in block.dtypes):
        keep = block.notna().any(axis=1).to_numpy()
    else:
        codes, labels = factorize_text(pd.Series(block.to_numpy(object).ravel(), dtype=object))
        header = labels.get_indexer([layout.names[column] for column in block])
        kinds = np.array([classify_cell(text) for text in labels])[codes].reshape(block.shape)
        keep = ((kinds != EMPTY) & (kinds <= NUMBER)).any(axis=1) & (codes.reshape(block.shape) != header).any(axis=1)
    if not layout.periods and keep.any():  # Without dates, an empty row is what keeps the later ones in their place.
        keep = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1]
    lines = [[clean(cell) for cell in cells] for cells in rows[~keep].to_numpy(object)]
    _note_dropped_rows(
        [row for row in zip(rows.index[~keep], lines, strict=True) if any(row[1])], "without values", request
    )
    return rows[keep]


def _note_dropped_rows(rows: list[tuple[int, list[str]]], why: str, request: Request) -> None:
    if rows:
        examples = quote_some(f"row {row + 1}: {' '.join(filter(None, line))}" for row, line in rows)
        request.notes.append(f"Left out the rows {why}: {examples}.")


def check_width(body: pd.DataFrame, layout: Layout) -> None:
    """Refuse a row that reaches past the header, as one with an unquoted 1,234 does."""
    named = set(range(len(layout.names))) - set(layout.unnamed)
    for column in body.columns[max(named, default=len(layout.names) - 1) + 1 :]:
        digits = (cells := factorize_text(body[column])).labels.str.match(r"\d")[cells.codes]
        if digits.any() and len(named) != 1:
            raise ValueError(
                f"Row {body.index[digits][0] + 1} has a number beyond the last named column. "
                "Name that column in the header, or put quotes around numbers that contain the delimiter."
            )


def check_sections(
    rows: pd.DataFrame, body: pd.DataFrame, ids: list[Factor], time: Factor, layout: Layout, request: Request
) -> None:
    """Refuse a table that has the same name and date in separate sections, such as units above and revenue below.

    Further on they would look like rows of a log, which the user is told to add up. A jump in the row numbers of `body`
    starts a section.
    """
    if layout.periods and not request.id_col:
        starts = np.ones(len(body) - 1, bool)  # Here a heading may have values of its own, so any row may be one.
    elif body.index[-1] - body.index[0] < len(body):
        return
    else:
        starts = np.diff(body.index) > 1
        if len(starts) > 1 and starts.all():  # Double spacing
            return
    keys = combine_codes([time, *ids])
    sections = np.append(0, starts.cumsum())
    firsts = np.unique(keys, return_index=True)[1][keys]
    again = sections != sections[firsts]
    if not again.any():
        return
    # A log repeats its dates within a page too, and a page break parts only a few of them.
    is_log = pd.Index(keys * len(body) + sections).has_duplicates
    if is_log and 2 * len(np.unique(keys[again])) <= keys.max():
        return
    if not layout.periods and _are_receipts(time, starts) and not _has_headings(rows, body):
        return
    row = again.argmax()
    name = " / ".join(cells.labels[cells.codes[row]] for cells in ids)
    raise ValueError(
        f"Rows {body.index[firsts[row]] + 1} and {body.index[row] + 1} have "
        f"{quote_some([name]) if ids else 'values'} for the same date twice, in separate sections that may hold "
        "unlike things. Add a column that names each row's section, or keep one section to a file."
    )


def _are_receipts(time: Factor, starts: np.ndarray) -> bool:
    """Whether the sections are a log's receipts, which have one date each or follow one another in time."""
    dates = time.labels[time.codes]
    return not np.diff(time.codes)[~starts].any() or dates.is_monotonic_increasing or dates.is_monotonic_decreasing


def _has_headings(rows: pd.DataFrame, body: pd.DataFrame) -> bool:
    """Whether anything but empty rows and totals lies between the rows of `body`."""
    between = rows.loc[body.index[0] : body.index[-1]].drop(body.index).drop_duplicates()
    lines = (fold(" ".join(map(clean, cells))).strip() for cells in between.to_numpy(object))
    return any(line and not TOTAL.search(line) for line in lines)


def find_subtotal_rows(table: pd.DataFrame, ids: list[str], time: str, target: str) -> Mask:
    """Mark the rows, in a long table, of series that an export adds as its totals. A sum would count them twice.

    Such a series is named like a total, and equals the sum of all the others, or of those just above or below it. The
    name alone would not do, since a product may be called Total.
    """
    is_named = np.zeros(len(table), bool)
    for name in ids:
        is_named |= table[name].isin([text for text in table[name].unique() if mentions_total(str(text))])
    if not is_named.any():
        return np.zeros(len(table), bool)
    series = table.groupby(ids, sort=False, observed=True, dropna=False).ngroup().to_numpy()
    values = pd.to_numeric(table[target], errors="coerce").to_numpy(float)
    weights = 2 + np.cos(pd.factorize(table[time])[0])  # Equal volumes then mean equal values, date by date.
    volumes = np.bincount(series, weights * np.nan_to_num(values, posinf=0, neginf=0)).astype(float)
    named = (np.bincount(series, is_named) > 0) & (volumes != 0)
    found = _find_sums_of_preceding(volumes, named)
    found |= _find_sums_of_preceding((volumes * ~found)[::-1], (named & ~found)[::-1])[::-1]
    found |= named & np.isclose(2 * volumes, volumes[~found].sum(), rtol=ROUNDING, atol=0)
    return found[series]


def _find_sums_of_preceding(volumes: Floats, named: Mask) -> Mask:
    """Which of the named series are the sum of a run that ends just before them, leaving out earlier totals."""
    found, running = np.zeros(len(volumes), bool), np.append(0, np.cumsum(volumes))
    for each in np.flatnonzero(named):
        found[each] = np.isclose(running[each] - running[:each], volumes[each], rtol=ROUNDING, atol=0).any()
        running[each + 1 :] -= volumes[each] * found[each]
    return found
