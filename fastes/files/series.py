"""Gather the rows below a header into series: drop the rows that are not data, then choose the ids and the values.

Every row or column that is left out goes into the request's notes.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from .cells import Coded, clean, coded, combine, fold, joined, some, texts
from .dates import parse_dates
from .layout import EMPTY, NUMBER, PARTS, TEXT, Layout, Request, kind_of

ID_NAME = re.compile(
    r"(.*[ _])?(id|sku|code|key|ean)|(store|shop|item|product|series|dept|department|article|artikel|material|part"
    r"|customer|account|location|site|station|branch)[ _]?(id|no\.?|nr\.?|nbr|number|name|#)?"
)
TOTAL = re.compile(r"\b((sub|grand ?)?totals?|totale|sum|summe|gesamt\w*|ergebnis|totaal|average|mean)\b")
AFFIXES = {"quarter": "Q{}", "week": "W{}", "hour": "{}:00"}
ADVICE = "Name the column that tells the series apart with id_col= (--id)."


class Columns(NamedTuple):
    """What the first rows tell of the columns that do not hold time. A column of whole numbers may be in both lists."""

    ids: list[int]  # named by the caller
    targets: list[int]  # named by the caller, or the periods
    labels: list[int]  # could be ids
    numbers: list[int]  # could be values


def sort_columns(layout: Layout, request: Request) -> Columns:
    ids = layout.find(request.id_col, "id_col= (--id)")
    targets = layout.periods or layout.find(request.target_col, "target_col= (--target)")
    rest = sorted(set(range(len(layout.names))) - {*ids, *targets, *layout.time})
    if request.id_col is None and (ids := layout.named("unique_id", rest)[:1]):
        rest.remove(ids[0])
    if layout.time and len(layout.numeric()) > len(layout.time):
        # A month's name beside the date, or the row numbers that pandas and R save, are neither ids nor values.
        spare = layout.named("|".join(PARTS.values()), rest) + [0] * (0 in layout.unnamed and _counts(layout, 0))
        rest = [column for column in rest if column not in spare] or rest
    numeric = set(layout.numeric()) | set(np.flatnonzero(~(layout.kinds > NUMBER).any(axis=0)))
    numbers = [column for column in rest if column in numeric]
    labels = [column for column in rest if column not in numeric]
    if targets or len(numbers) > 1:
        early = [c for c in rest[:2] if c in numeric and all(re.fullmatch(r"\d+|\D+", t) for t in layout.filled(c))]
        early = [column for column in early if not layout.periods or column < layout.periods[0]]
        labels = sorted({*labels, *early, *layout.named(ID_NAME, rest)})
    return Columns(ids, targets, labels, numbers)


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
        labels = [form.format(text) if text.isdecimal() else text.removesuffix(" 00:00:00") for text in part.labels]
        parts.append(part.relabel(labels))
    # A year is often written only beside its first month.
    blank = parts[1].where("")
    filled = parts[0].filled_down()
    codes = np.where(blank, parts[0].codes, parts[0].labels.get_indexer(filled.labels)[filled.codes])
    return joined([Coded(codes, parts[0].labels), *parts[1:]], " ")


def dated_rows(body: pd.DataFrame, layout: Layout, columns: Columns, request: Request) -> tuple[pd.DataFrame, Coded]:
    """The rows that have a date, and their dates. A row with a value but no date is an error, unless it is a total."""
    codes, labels = time_labels(body, layout)
    name = " + ".join(layout.names[column] for column in layout.time)
    times = parse_dates(labels, name, request.date_order, request.notes)
    if times.valid.all():
        return body, Coded(codes, labels).relabel(times.values)
    if times.coarse.any():
        request.notes.append(f"Left out the rows for longer periods than the rest: {some(labels[times.coarse])}.")
    keep = times.valid[codes]
    last = body.index[keep][-1] if keep.any() else np.inf
    odd = ~keep & ~times.coarse[codes]
    values = columns.targets or columns.numbers
    left_out = []
    for row, label, cells in zip(body.index[odd], labels[codes[odd]], body[odd].to_numpy(object), strict=True):
        line, label = [clean(cell) for cell in cells], clean(label)
        is_summary = TOTAL.search(fold(" ".join(line))) or (row > last and not re.search(r"\d", label))
        has_value = any(kind_of(line[c]) == NUMBER and line[c] != layout.names[c] for c in values if c < len(line))
        if has_value and not is_summary and (row < last or kind_of(label) != TEXT or label[0].isdigit()):
            raise ValueError(
                f"Row {row + 1} has a value, but {some([label])} in column {name!r} is not a date like the others. "
                "Dates need a year. Correct it, or choose another time_col= (--time) or date_order= (--date-order)."
            )
        left_out += [(row, line)] * any(line)
    note_rows(left_out, "without a date", request)
    if not keep.any():
        raise ValueError(f"Column {name!r} holds no dates. Choose from {layout.listed()} with time_col= (--time).")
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


def find_ids(body: pd.DataFrame, time: Coded, layout: Layout, columns: Columns) -> dict[int, Coded]:
    """The fewest columns that tell the series apart. `time` is each row's date, or one label for all."""
    if columns.ids:
        return {column: texts(body[column]) for column in columns.ids}
    cells = {column: texts(body[column]) for column in columns.labels}
    cells = {column: labels for column, labels in cells.items() if any(labels.labels)}
    named = layout.named(ID_NAME, list(cells))
    words = [column for column in cells if column not in columns.numbers]
    if len(time.labels) == len(body):
        # No date repeats, so a column is an id only if it is constant, or named as one and comes in blocks.
        runs = {column: np.count_nonzero(np.diff(cells[column].codes)) + 1 for column in named + words}
        blocks = [c for c in named if runs[c] == len(cells[c].labels) <= max(len(body) // 2, 1)]
        blocks += [column for column in words if runs[column] == 1]
        is_wide = not columns.targets and len(set(columns.numbers) - set(blocks[:1])) > 1
        return {column: cells[column] for column in blocks[:1] if column in named or not is_wide}
    if len(cells) == len(words) == 1:
        return cells

    def distinct(chosen: list[int]) -> int:
        return int(combine([time, *(cells[column] for column in chosen)]).max()) + 1

    likely = list(dict.fromkeys(named + words))
    # Unnamed whole numbers are ids only if they repeat, and if dates repeat more than a slip would explain.
    if not likely and 3 * len(time.labels) <= 2 * len(body):
        likely = [c for c in cells if layout.periods or len(cells[c].labels) <= len(body) // 2][:1]
    most = distinct(likely)
    single = next(([column] for column in likely if distinct([column]) == most), None)
    chosen = single or likely
    for column in [] if single else likely[::-1]:
        if distinct(fewer := [other for other in chosen if other != column]) == most:
            chosen = fewer
    if len(likely) > 1 and most < len(body) and not layout.periods:
        raise ValueError(f"Any of the columns {layout.listed(likely)} could hold the ids. {ADVICE}")
    return {column: cells[column] for column in sorted(chosen)}


def complete_ids(ids: dict[int, Coded], body: pd.DataFrame, layout: Layout, request: Request) -> dict[int, Coded]:
    """Fill the ids that merged cells and pivot tables write only once, and refuse other empty ones."""
    complete = {}
    for column, cells in ids.items():
        name = layout.names[column]
        if "" in cells.labels:
            blank = cells.where("")
            if blank[0] or 2 * blank.sum() < len(blank):
                raise ValueError(
                    f"Row {body.index[blank][0] + 1} has no id in column {name!r}. "
                    "Fill it in, or choose another id_col= (--id)."
                )
            request.notes.append(f"Empty cells in column {name!r} took the id above them.")
            cells = cells.filled_down()
        if (alike := (lower := cells.labels.str.lower()).duplicated(keep=False)).any():
            pair = cells.labels[lower == lower[alike][0]]
            request.notes.append(f"Ids that differ only in letter case are separate series: {some(pair)}.")
        complete[column] = cells
    return complete


def find_values(body: pd.DataFrame, ids: list[int], layout: Layout, columns: Columns) -> list[int]:
    """One column of values, or one for each series."""
    numbers = [column for column in columns.numbers if column not in ids]
    blank = [column for column in numbers if not (layout.kinds[:, column] == NUMBER).any()]
    idle = {c for c in blank if body[c].isna().all() or NUMBER not in map(kind_of, texts(body[c]).labels)}
    numbers = [column for column in numbers if column not in idle]
    values = columns.targets or layout.named("y", numbers if ids or layout.named("ds", layout.time) else [])
    values = values or (layout.named("(obs_)?value", numbers) if ids else []) or numbers
    if not values:
        raise ValueError(
            f"No column of numbers was found among {layout.listed()}. Name it with target_col= (--target)."
        )
    if ids and len(values) > 1 and not layout.periods:
        raise ValueError(
            f"Several columns hold numbers: {layout.listed(values)}. Choose one with target_col= (--target)."
        )
    return values
