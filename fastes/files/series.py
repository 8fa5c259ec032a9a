"""Gather the rows below a header into series: drop the rows that are not data, then choose the ids and the values.

Every row or column that is left out goes into the request's notes.
"""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.display import without_midnight
from fastes.base.errors import OptionError

from .advice import ask_for_ids, setting
from .cells import TOTAL, Coded, clean, coded, combine, fold, is_plain, joined, some, texts
from .dates import is_part_of_year, parse_dates
from .fiscal import in_calendar_years
from .layout import EMPTY, NUMBER, PARTS, TEXT, Layout, Request, kind_of

ID_NAME = re.compile(
    r"(.*[ _])?(id|sku|code|key|ean)|(store|shop|item|product|series|dept|department|article|artikel|material|part"
    r"|customer|account|location|site|station|branch|region|country)[ _]?(id|no\.?|nr\.?|nbr|number|name|#)?"
)
VALUE_NAME = re.compile(
    r"(.*[ _])?(sales|sold|units|qty|quantity|demand|orders|volume|revenue|amount|value|absatz|umsatz|menge)([ _].*)?"
)
FEW_ROWS = 3  # So few values may be equal by chance.
AFFIXES = {"quarter": "Q{}", "week": "W{}", "hour": "{}:00"}


class Columns(NamedTuple):
    """What the first rows tell of the columns that do not hold time. A column of whole numbers may be in both lists."""

    ids: list[int]  # named by the caller
    targets: list[int]  # named by the caller, or the periods
    labels: list[int]  # could be ids
    numbers: list[int]  # could be values


def sort_columns(layout: Layout, request: Request) -> Columns:
    ids = layout.find(request.id_col, "id_col")
    targets = layout.periods or layout.find(request.target_col, "target_col")
    rest = sorted(set(range(len(layout.names))) - {*ids, *targets, *layout.time, *layout.kept_columns()})
    if request.id_col is None and (ids := layout.named("unique_id", rest)[:1]):
        rest.remove(ids[0])
    if layout.time:
        # A month's name beside the date, or the row numbers that pandas and R save, are neither ids nor values.
        spare = layout.named("|".join(PARTS.values()), rest) + [0] * (0 in layout.unnamed and _counts(layout, 0))
        if set(layout.numeric()) - {*spare, *layout.time, *ids, *layout.kept_columns()}:
            rest = [column for column in rest if column not in spare]
    numeric = set(layout.numeric()) | set(np.flatnonzero(~(layout.kinds > NUMBER).any(axis=0)))
    numbers = [column for column in rest if column in numeric]
    labels = [column for column in rest if column not in numeric]
    if targets or len(numbers) > 1:
        early = [column for column in rest[:2] if column in numeric and _could_be_ids(layout, column)]
        labels = sorted({*labels, *early, *layout.named(ID_NAME, rest)})
    return Columns(ids, targets, labels, numbers)


def _could_be_ids(layout: Layout, column: int) -> bool:
    """Whole numbers left of the periods, or that come in blocks, or that stand beside repeated dates."""
    cells = layout.filled(column)
    if not all(re.fullmatch(r"\d+|\D+", text) for text in cells):
        return False
    if layout.periods:
        return column < layout.periods[0]
    times = set(map(tuple, layout.cells[:, layout.time]))
    return len(times) < len(layout.cells) or len(list(groupby(cells))) == len(set(cells))


def _counts(layout: Layout, column: int) -> bool:
    cells = layout.filled(column)
    return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def time_labels(body: pd.DataFrame, layout: Layout) -> Coded:
    """The time column, or its parts joined into one label, such as "2024 Q1"."""
    if len(layout.time) == 1:
        return coded(body[layout.time[0]])
    parts = []
    for column in layout.time:
        form = next((form for part, form in AFFIXES.items() if layout.named(PARTS[part], [column])), "{}")
        part = texts(body[column])
        labels = [form.format(text) if text.isdecimal() else without_midnight(text) for text in part.labels]
        parts.append(part.relabel(labels))
    # A year is often written only beside its first month.
    blank = parts[1].where("")
    filled = parts[0].filled_down()
    codes = np.where(blank, parts[0].codes, parts[0].labels.get_indexer(filled.labels)[filled.codes])
    return joined([Coded(codes, parts[0].labels), *parts[1:]], " ")


def dated_rows(body: pd.DataFrame, layout: Layout, columns: Columns, request: Request) -> tuple[pd.DataFrame, Coded]:
    """The rows that have a date, and their dates. A row with a value but no date is an error, unless it is a total."""
    codes, labels = time_labels(body, layout)
    name = layout.joined(layout.time)
    labels = in_calendar_years(labels, request.notes) if len(layout.time) == 2 else labels
    times = parse_dates(labels, name, request.date_order, request.notes)
    if times.valid.all():
        return body, Coded(codes, labels).relabel(times.values)
    if times.coarse.any():
        request.notes.append(f"Left out the rows for longer periods than the rest: {some(labels[times.coarse])}.")
    keep = times.valid[codes]
    first, last = body.index[keep][[0, -1]] if keep.any() else (0, np.inf)
    odd = ~keep & ~times.coarse[codes]
    odd[odd] = (body[odd].notna() & (body[odd].astype(object) != "")).any(axis=1)
    values = columns.targets or columns.numbers
    left_out = []
    for row, label, cells in zip(body.index[odd], labels[codes[odd]], body[odd].to_numpy(object), strict=True):
        line, label = [clean(cell) for cell in cells], clean(label)
        is_word = not re.search(r"\d", label)
        is_note = is_word and (row > last or (row < first and label and not is_part_of_year(label)))
        is_summary = is_note or TOTAL.search(fold(" ".join(line)))
        has_value = any(kind_of(line[c]) == NUMBER and line[c] != layout.names[c] for c in values)
        if has_value and not is_summary and (row < last or kind_of(label) != TEXT or label[0].isdigit()):
            raise OptionError(
                f"Row {row + 1} has a value, but {some([label])} in column {name!r} is not a date like the others. "
                f"Dates need a year. Correct it, or choose another {setting('time_col')} or {setting('date_order')}.",
                "time_col",
            )
        if label == name and row < last and any(line[c] not in ("", layout.names[c]) for c in values):
            raise ValueError(f"Row {row + 1} starts a second table. Put each table in a file or sheet of its own.")
        left_out += [(row, line)] * any(line)
    note_rows(left_out, "without a date", request)
    if not keep.any():
        raise OptionError(
            f"Column {name!r} holds no dates. Choose from {layout.listed()} with {setting('time_col')}.", "time_col"
        )
    kept = Coded(codes, times.values).take(np.flatnonzero(keep))
    return body[keep], kept.relabel(kept.labels)


def valued_rows(body: pd.DataFrame, layout: Layout, columns: Columns, request: Request) -> pd.DataFrame:
    """The rows of a table with no time column that hold values, and neither repeat the header nor are footnotes."""
    block = body[columns.targets or columns.numbers]
    if all(dtype.kind in "fiu" for dtype in block.dtypes):
        keep = block.notna().any(axis=1).to_numpy()
    else:
        codes, labels = texts(pd.Series(block.to_numpy(object).ravel(), dtype=object))
        header = labels.get_indexer([layout.names[column] for column in block])
        kinds = np.array([kind_of(text) for text in labels])[codes].reshape(block.shape)
        keep = ((kinds != EMPTY) & (kinds <= NUMBER)).any(axis=1) & (codes.reshape(block.shape) != header).any(axis=1)
    if not layout.periods and keep.any():  # Without dates, an empty row is what keeps the later ones in their place.
        keep = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1]
    lines = [[clean(cell) for cell in cells] for cells in body[~keep].to_numpy(object)]
    note_rows([row for row in zip(body.index[~keep], lines, strict=True) if any(row[1])], "without values", request)
    return body[keep]


def note_rows(rows: list[tuple[int, list[str]]], why: str, request: Request) -> None:
    if rows:
        examples = some(f"row {row + 1}: {' '.join(filter(None, line))}" for row, line in rows)
        request.notes.append(f"Left out the rows {why}: {examples}.")


def dates_repeat(time: Coded) -> bool:
    """More than a few rows entered twice would explain."""
    return 3 * len(time.labels) <= 2 * len(time.codes)


def find_ids(body: pd.DataFrame, time: Coded, layout: Layout, columns: Columns) -> dict[int, Coded]:
    """The fewest columns that tell the series apart. `time` is each row's date, or one label for all."""
    if columns.ids:
        return {column: texts(body[column]) for column in columns.ids}
    cells = {column: labels for column in columns.labels if any((labels := texts(body[column])).labels)}
    if len(body) > 1 and layout.time:
        # A constant tells no rows apart. It is kept only as a lone series' name, if its header says that it is one.
        constant = [column for column, each in cells.items() if len(each.labels) == 1]
        if len(names := layout.named(ID_NAME, constant)) == 1 == len(constant):
            constant.remove(names[0])
        cells = {column: each for column, each in cells.items() if column not in constant}
    named = layout.named(ID_NAME, list(cells))
    likely = list(dict.fromkeys(named + [column for column in cells if column not in columns.numbers]))

    def distinct(chosen: list[int]) -> int:
        return int(combine([time, *(cells[column] for column in chosen)]).max()) + 1

    if not dates_repeat(time) and (len(time.labels) == len(body) or distinct(likely) == len(time.labels)):
        return _lone_id({column: cells[column] for column in likely}, named)
    if len(time.labels) > 1:  # An order's number belongs to one date, so it names no series.
        cells = {c: each for c, each in cells.items() if "" in each.labels or distinct([c]) > len(each.labels)}
        likely = [column for column in likely if column in cells]
    if len(cells) == len(likely) == 1:
        return cells
    if (most := distinct(likely)) < len(body):
        # Whole numbers under an unfamiliar name are ids only if they recur and leave no date twice in a series.
        numbers = [c for c in cells if c not in likely and (layout.periods or 2 * len(cells[c].labels) <= len(body))]
        if numbers and distinct(likely + numbers) == len(body):
            likely, most = likely + numbers, len(body)
        elif len(likely) > 1:
            raise OptionError(
                f"Any of the columns {layout.listed(likely)} could hold the ids. {ask_for_ids()}", "id_col"
            )
    # The first to go are columns with empty cells, and those that number the rows.
    likely.sort(key=lambda c: ("" in cells[c].labels, not layout.periods and len(cells[c].labels) == len(body)))
    for column in likely[::-1]:
        if len(likely) > 1 and distinct(fewer := [other for other in likely if other != column]) == most:
            likely = fewer
    return {column: cells[column] for column in sorted(likely)}


def _lone_id(cells: dict[int, Coded], named: list[int]) -> dict[int, Coded]:
    """Where dates tell the rows apart, a column is an id only if it is named as one and comes in blocks."""
    for column, (codes, labels) in cells.items():
        runs = np.count_nonzero(np.diff(codes)) + 1
        if (column in named or len(codes) == 1) and runs == len(labels) <= max(len(codes) // 2, 1):
            return {column: cells[column]}
    return {}


def complete_ids(ids: dict[int, Coded], body: pd.DataFrame, layout: Layout, request: Request) -> dict[int, Coded]:
    """Fill the ids that merged cells and pivot tables write only once, and refuse other empty ones."""
    complete = {}
    for column, cells in ids.items():
        name = layout.names[column]
        if "" in cells.labels:
            blank = cells.where("")
            if not blank[0] and 2 * blank.sum() >= len(blank):
                request.notes.append(f"Empty cells in column {name!r} took the id above them.")
                cells = cells.filled_down()
            elif (nameless := np.all([part.where("") for part in ids.values()], axis=0)).any():
                raise OptionError(
                    f"Row {body.index[nameless][0] + 1} has no id in column {name!r}. "
                    f"Fill it in, or choose another {setting('id_col')}.",
                    "id_col",
                )
        folded = cells.labels.str.lower() if is_plain(cells.labels) else cells.labels.map(fold)
        plain = folded.str.rstrip(".")
        if plain.has_duplicates:
            alike = cells.labels[plain == plain[plain.duplicated()][0]]
            request.notes.append(f"Ids that are spelled almost alike are separate series: {some(alike)}.")
        complete[column] = cells
    return complete


def find_values(body: pd.DataFrame, ids: list[int], layout: Layout, columns: Columns) -> list[int]:
    """One column of values, or one for each series."""
    numbers = [column for column in columns.numbers if column not in ids]
    blank = [column for column in numbers if not (layout.kinds[:, column] == NUMBER).any()]
    idle = {c for c in blank if body[c].isna().all() or NUMBER not in map(kind_of, texts(body[c]).labels)}
    numbers = [column for column in numbers if column not in idle]
    if ids:
        numbers = [column for column in numbers if not layout.named("id", [column])] or numbers
    values = columns.targets or layout.named("y", numbers if ids or layout.named("ds", layout.time) else [])
    values = (
        values or (layout.named("(obs_)?value", numbers) if ids else []) or _varying(body, numbers, layout, bool(ids))
    )
    if not values:
        raise OptionError(
            f"No column of numbers was found among {layout.listed()}. "
            f"Add one, or name it with {setting('target_col')}.",
            "target_col",
        )
    if ids and len(values) > 1 and not layout.periods:
        if columns.targets:
            raise OptionError(
                f"{setting('target_col')} names {layout.listed(values)}, but the ids in {layout.listed(ids)} already "
                "tell the series apart, so one column holds their values. Name one, and forecast the others in turn.",
                "target_col",
            )
        raise OptionError(
            f"Several columns hold numbers: {layout.listed(values)}. Choose one with {setting('target_col')}. "
            f"Keep those that are known ahead, such as a price, with {setting('regressors')}.",
            "target_col",
        )
    return values


def _varying(body: pd.DataFrame, numbers: list[int], layout: Layout, has_ids: bool) -> list[int]:
    """Leave out constants, such as a meter's number or a flag. Zeros among several series are one that never sold."""
    if len(numbers) < 2 or len(body) <= FEW_ROWS:
        return numbers
    suspects = {column: texts(body[column]) for column in numbers if body[column].iloc[:FEW_ROWS].nunique() == 1}
    if any("" in cells.labels for cells in suspects.values()):  # A period yet to come is blank in a constant too.
        filled = np.flatnonzero((body[numbers].notna() & (body[numbers].astype(object) != "")).any(axis=1))
        suspects = {column: cells.take(filled) for column, cells in suspects.items()}
    constant = {column: cells.labels[0] for column, cells in suspects.items() if len(cells.labels) == 1}
    varying = [column for column in numbers if column not in constant]
    if varying and not layout.named(VALUE_NAME, varying):
        # Steady sales beside a price may well be what is to be forecast. So may a long table's first numbers.
        leading = [column for column in constant if has_ids and column < varying[0]]
        for column in layout.named(VALUE_NAME, list(constant)) or set(leading) - set(layout.named(ID_NAME, leading)):
            del constant[column]
        varying = [column for column in numbers if column not in constant]
    if len(varying) > 1:
        return [column for column in numbers if not constant.get(column, "").strip("0.,")]
    return varying or numbers
