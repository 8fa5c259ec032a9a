"""Read the files that list facts about items: their stock and terms, their arrivals, and their lifecycles.

Columns are found by the names that people give them. A cell that cannot be read is kept as text, so that it fails only
its own item later on.
"""

import re
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.files.cells import SPACE, blanks_to_none, factorize_text, fold, mentions_total, quote_some, restore_zeros
from fastes.files.column_roles import fill_ids
from fastes.files.data_rows import check_width
from fastes.files.dates import parse_date, parse_dates
from fastes.files.extra_columns import NO, YES
from fastes.files.futures_and_events import require_one_order
from fastes.files.layout import TIME_NAME, Layout, classify_cells
from fastes.files.numbers import find_decimal_mark, is_missing, parse_number, parse_numbers
from fastes.files.reading import warn_of_notes
from fastes.files.request import Request, TextFormat
from fastes.files.sheets import Sheet, open_sheets

# Each column, and the headers that stand for it: in lower case, with one space between words.
ITEMS = {
    "lead_time": r"lead ?time( in)?( (day|week|month|period|step)s)?",
    "on_hand": r"((stock|qty|quantity|units) )?on ?hand( qty| units)?|(in |current )?stock|inventory",
    "service": r"(target )?service( level)?( target)?",
    "fill_rate": r"(target )?fill ?rate( target)?",
    "holding_cost": r"holding costs?",
    "shortage_cost": r"(shortage|stock ?out) costs?",
    "pack": r"(case )?pack( size| qty| quantity)?|case (size|qty)|units per (case|pack)|(order )?multiple",
    "minimum": r"moq|minimum|min(imum)? (order|(order )?(qty|quantity))",
    "backorders": r"(allow )?back ?orders?( allowed)?",
}
ARRIVALS = {
    "quantity": r"((order|open) )?(quantity|qty)|units",
    "ds": r"(due|arrival|arrives|delivery|expected)( date| on)?|eta",
}
LIFECYCLE = {
    "start": r"(start|launch)( date)?",
    "end": r"(end|delist|delisting)( date)?",
    "like": r"like( item)?",
    "scale": r"scale|factor",
}
DATES, SHARES = ("ds", "start", "end"), ("service", "fill_rate")
SAMPLED = 20  # The distinct cells that tell whether a column holds numbers or dates.
MOST_STOCK = r"max(imum)?( qty| quantity| stock| level)?"


def read_item_list(
    path: FilePath, columns: Mapping[str, str], ids: Mapping[str, pd.Series], text_format: TextFormat
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Those of the `ids` and `columns` that the file has, then its other columns as text; and the columns' headers.

    `ids` has the labels that the data has under each name.
    """
    request = Request(date_order=text_format.date_order, decimal=text_format.decimal)
    sheet, layout, found = _find_sheet(path, columns, text_format.encoding)
    others = [column for column in range(len(layout.names)) if column not in (*found.values(), *layout.unnamed)]
    keys = {name: column for name in ids for column in layout.lookup(name)}
    if "ds" in columns and "ds" not in found and len(dated := layout.matching(TIME_NAME, others)) == 1:
        found["ds"] = others.pop(others.index(dated[0]))
    _refuse_stock_levels(layout, found)
    body = _select_rows(sheet.rows(layout.first_row), layout, found, request)
    check_width(body, layout)
    if len(ids) == 1 and not keys and others:  # The data has another name for its ids, or none.
        ((name, known),) = ids.items()
        bare = known.str.lstrip("0")
        keys[name] = max(
            others, key=lambda column: factorize_text(body[column]).labels.str.lstrip("0").isin(bare).sum()
        )
        request.notes.append(f"Took {layout.names[keys[name]]!r} as the id.")

    labels = fill_ids({column: factorize_text(body[column]) for column in keys.values()}, body, layout, request)
    restore = partial(_spell_as_in_data, request=request)
    table = {name: restore(pd.Series(labels[column].expanded()), ids[name]) for name, column in keys.items()}
    numeric = [column for name, column in found.items() if name not in (*DATES, "like")]
    mark = find_decimal_mark(layout.cells[:, numeric].ravel()) or request.decimal
    for name, column in found.items():
        if name in DATES:
            table[name] = _parse_dates(body[column], layout.names[column], request)
        elif name == "like":
            likes = pd.Series(blanks_to_none(factorize_text(body[column])))
            table[name] = restore(likes, [*ids.values()][-1]) if ids else likes
        else:
            table[name] = _parse_terms(body[column], name, mark, sheet.delimiter, request)
    others = [column for column in others if column not in keys.values()]
    for column in others:
        table.setdefault(layout.names[column], blanks_to_none(factorize_text(body[column])))
    unused = [column for column in others if _holds_only(parse_number, body[column])]
    dated = [column for column in others if column not in unused and _holds_only(parse_date, body[column])]
    if dated and (lacking := [name for name in ("start", "end") if name in columns and name not in found]):
        advice = f"Name it {' or '.join(map(str.title, lacking))}, or remove it."
        raise ValueError(f"The dates under {layout.quote_names(dated[:1])} would be ignored. {advice}")
    if unused:  # One may be a term, under a name that is not known.
        request.notes.append(f"The numbers under {layout.quote_names(unused)} are not taken into account.")
    warn_of_notes(path, request.notes)
    return pd.DataFrame(table), {name: _plain(layout.names[column]) for name, column in found.items()}


def _spell_as_in_data(ids: pd.Series, known: pd.Series, request: Request) -> pd.Series:
    """With the data's kind of space, and the leading zeros that a spreadsheet drops."""
    spellings = {SPACE.sub(" ", text): text for text in known}
    ids = ids.map(lambda text: spellings.get(SPACE.sub(" ", text), text), na_action="ignore")
    return restore_zeros(ids, known, "this file", request.notes.append)


def meaning_of(header: Hashable, columns: Mapping[str, str]) -> str | None:
    """The one of these columns that a header stands for."""
    plain = _plain(str(header))
    return next((name for name, pattern in columns.items() if re.fullmatch(pattern, plain)), None)


def _plain(header: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(header)))


def _holds_only(parse: Callable[[str], Any], cells: pd.Series) -> bool:
    texts = [text for text in factorize_text(cells).labels[:SAMPLED] if not is_missing(text)]
    return bool(texts) and all(map(parse, texts))


def _refuse_stock_levels(layout: Layout, found: dict[str, int]) -> None:
    """Beside a maximum, a minimum is usually the stock at which to reorder."""
    maximums = [name for name in layout.names if re.fullmatch(MOST_STOCK, _plain(name))]
    if "minimum" in found and maximums and not re.search("order|moq", _plain(name := layout.names[found["minimum"]])):
        raise ValueError(
            f"Beside {maximums[0]!r}, the column {name!r} may be a level of stock. If so, rename it Min stock. "
            "If it is the least that can be ordered, rename it MOQ."
        )


def _find_sheet(path: FilePath, columns: Mapping[str, str], encoding: str) -> tuple[Sheet, Layout, dict[str, int]]:
    """The sheet and the header that have the most of the columns, with their places."""
    offers = []
    for sheet in (load() for load in open_sheets(path, encoding).values()):
        cells, kinds = classify_cells(sheet.head)
        for row, line in enumerate(cells):
            found = [(name, k) for k, text in enumerate(line) if (name := meaning_of(text, columns))]
            offers += [(found, sheet, Layout.from_header(row, cells, kinds))] if found else []
    if not offers:
        raise ValueError(f"No header has any of the columns {quote_some(columns, len(columns))}. Add or rename them.")
    found, sheet, layout = max(offers, key=lambda offer: (len(dict(offer[0])), -len(offer[2].unnamed)))
    if len({id(other) for each, other, _ in offers if len(dict(each)) == len(dict(found))}) > 1:
        raise ValueError(
            f"Several sheets have the columns {quote_some(dict(found))}. Save the one that is meant by itself."
        )
    for name in dict(found):
        if len(alike := [column for each, column in found if each == name]) > 1:
            raise ValueError(f"The columns {layout.quote_names(alike)} could each be the {name}. Rename all but one.")
    return sheet, layout, dict(found)


def _select_rows(rows: pd.DataFrame, layout: Layout, found: dict[str, int], request: Request) -> pd.DataFrame:
    """Without empty rows, repeated headers, totals and footnotes."""
    if rows.empty:
        return pd.DataFrame(columns=range(len(layout.names)), dtype=object)
    texts = pd.DataFrame({column: factorize_text(rows[column]).expanded() for column in rows}, rows.index, dtype=object)
    known, filled = list(found.values()), texts != ""
    is_header = (texts[known] == [layout.names[column] for column in known]).all(axis=1)
    is_footnote = ~filled[known].any(axis=1)[::-1].cummax()[::-1] & (filled.sum(axis=1) == 1)
    is_total = np.array([_is_total(line) for line in texts.to_numpy()])
    if (is_note := is_footnote | is_total).any():
        lines = (" ".join(filter(None, line)) for line in texts[is_note].to_numpy())
        request.notes.append(f"Left out the rows that are no items: {quote_some(lines)}.")
    return rows[filled.any(axis=1) & ~is_header & ~is_note]


def _is_total(line: np.ndarray) -> bool:
    """A product may have Total in its name, but a total's label has no other word."""
    return all(map(mentions_total, re.sub("(?i)grand ", "", next(filter(None, line), "?")).split()))


def _parse_dates(cells: pd.Series, name: str, request: Request) -> Any:
    column = factorize_text(cells)
    is_given = np.array([not is_missing(text) for text in column.labels], bool)
    labels, given = np.full(len(column.labels), None, object), column.labels[is_given]
    if len(given):
        if request.date_order is None:
            require_one_order(given)
        dates = parse_dates(given, name, request.date_order, request.notes)
        labels[is_given] = np.where(dates.valid, dates.values.astype(object), given)
    return pd.Series(labels[column.codes]).infer_objects()


def _parse_terms(cells: pd.Series, name: str, mark: str | None, delimiter: str | None, request: Request) -> Any:
    column = factorize_text(cells)
    if name == "backorders":
        answers = dict.fromkeys(YES, True) | dict.fromkeys(NO, False) | {"": None}
        return np.array([answers.get(fold(text), text) for text in column.labels], object)[column.codes]
    in_per_cent = column.labels.str.contains("%").astype(bool)[column.codes]
    notes = [] if name in SHARES or in_per_cent.any() else request.notes
    values = pd.Series(parse_numbers(cells, mark, delimiter, notes))
    if name in (*SHARES, "scale"):
        numbers = pd.to_numeric(values, errors="coerce")
        in_per_cent = in_per_cent | (name in SHARES) & numbers.between(50, 100, "left")
        return values.mask(numbers.notna() & in_per_cent, numbers / 100)
    if in_per_cent.any():  # A holding cost of 25% a year is no cost of one unit. As text, it fails its row.
        return values.astype(object).mask(in_per_cent, np.array(column.expanded(), object))
    return values
