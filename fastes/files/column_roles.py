"""Decide which columns of a table are the ids, and which hold the values.

`find_candidates` narrows the choice from the first rows. `find_ids` and `find_values` decide from all of them.
"""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.errors import OptionError
from fastes.files.cells import Factor, count_distinct, factorize_text, fold, is_plain_ascii, quote_some
from fastes.files.dates import DATE_PARTS
from fastes.files.layout import NUMBER, Layout, classify_cell
from fastes.files.request import Request, ask_for_ids, name_option

ID_NAME = re.compile(
    r"(.*[ _])?(id|sku|code|key|ean)|(store|shop|item|product|series|dept|department|article|artikel|material|part"
    r"|customer|account|location|site|station|branch|region|country)[ _]?(id|no\.?|nr\.?|nbr|number|name|#)?"
)
VALUE_NAME = re.compile(
    r"(.*[ _])?(sales|sold|units|qty|quantity|demand|orders|volume|revenue|amount|value|absatz|umsatz|menge)([ _].*)?"
)
FEW_ROWS = 3  # So few values may be equal by chance.

Ids = dict[int, Factor]  # The cells of each id column, by its position.


class Candidates(NamedTuple):
    """What the first rows tell of the columns that do not hold time. Whole numbers may be `labels` and `numbers`."""

    ids: list[int]  # named by the caller
    targets: list[int]  # named by the caller, or the periods
    labels: list[int]  # could be ids
    numbers: list[int]  # could be values

    @property
    def values(self) -> list[int]:
        return self.targets or self.numbers


def find_candidates(layout: Layout, request: Request) -> Candidates:
    ids = layout.find(request.id_col, "id_col")
    targets = layout.periods or layout.find(request.target_col, "target_col")
    rest = sorted(set(range(len(layout.names))) - {*ids, *targets, *layout.time, *layout.extra_columns()})
    if request.id_col is None and (ids := layout.matching("unique_id", rest)[:1]):
        rest.remove(ids[0])
    if layout.time:
        # A month's name beside the date, or the row numbers that pandas and R save, are neither ids nor values.
        spare = layout.matching("|".join(DATE_PARTS.values()), rest) + [0] * (
            0 in layout.unnamed and _is_row_number(layout, 0)
        )
        if set(layout.numeric_columns()) - {*spare, *layout.time, *ids, *layout.extra_columns()}:
            rest = [column for column in rest if column not in spare]
    numeric = set(layout.numeric_columns()) | set(np.flatnonzero(~(layout.kinds > NUMBER).any(axis=0)))
    numbers = [column for column in rest if column in numeric]
    labels = [column for column in rest if column not in numeric]
    if targets or len(numbers) > 1:
        early = [column for column in rest[:2] if column in numeric and _could_be_ids(layout, column)]
        labels = sorted({*labels, *early, *layout.matching(ID_NAME, rest)})
    return Candidates(ids, targets, labels, numbers)


def _could_be_ids(layout: Layout, column: int) -> bool:
    """Whether the column has whole numbers that are left of the periods, in blocks, or beside repeated dates."""
    cells = layout.sample(column)
    if not all(re.fullmatch(r"\d+|\D+", text) for text in cells):
        return False
    if layout.periods:
        return column < layout.periods[0]
    times = set(map(tuple, layout.cells[:, layout.time]))
    return len(times) < len(layout.cells) or len(list(groupby(cells))) == len(set(cells))


def _is_row_number(layout: Layout, column: int) -> bool:
    cells = layout.sample(column)
    return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def find_numeric_codes(layout: Layout, candidates: Candidates) -> set[int]:
    """The columns of numbers that may describe the series. They must be read as text, or 007 would become 7."""
    if candidates.targets or len(candidates.numbers) > 1:
        values = candidates.targets or layout.matching(f"y|{VALUE_NAME.pattern}", candidates.numbers)
        if values or candidates.ids or candidates.labels:
            return set(candidates.numbers) - set(values)
    return set()


def find_ids(body: pd.DataFrame, time: Factor, layout: Layout, candidates: Candidates, request: Request) -> Ids:
    """The id columns, filled in. A named group is among them only if the series cannot be told apart without it."""
    groups = layout.extra_columns("groups")
    if not groups or request.id_col:
        return fill_ids(_find_fewest_ids(body, time, layout, candidates), body, layout, request)
    with suppress(OptionError):  # If the groups do not settle it, it is raised again below.
        attempt = replace(request, notes=[])
        ids = fill_ids(_find_fewest_ids(body, time, layout, candidates), body, layout, attempt)
        if _ids_suffice(ids, groups, body, time):
            request.notes.extend(attempt.notes)
            return ids
    widened = candidates._replace(labels=sorted({*candidates.labels, *groups}))
    ids = fill_ids(_find_fewest_ids(body, time, layout, widened), body, layout, request)
    if not _ids_suffice(ids, groups, body, time):  # Its series would pass for rows of a log.
        raise OptionError(
            f"The series cannot be told apart without {layout.quote_names(groups)}. "
            f"Name every column of the id, that too, with {name_option('id_col')}.",
            "id_col",
        )
    return ids


def _ids_suffice(ids: Ids, groups: list[int], body: pd.DataFrame, time: Factor) -> bool:
    """Whether the ids tell all the rows apart, or at least as many as they would with the groups."""
    if (distinct := count_distinct([time, *ids.values()])) == len(body):
        return True
    filled = [factorize_text(body[column]).fill_down() for column in groups]
    return count_distinct([time, *ids.values(), *filled]) <= distinct


def _find_fewest_ids(body: pd.DataFrame, time: Factor, layout: Layout, candidates: Candidates) -> Ids:
    """The fewest columns that tell the series apart. `time` is each row's date, or one label for all."""
    if candidates.ids:
        return {column: factorize_text(body[column]) for column in candidates.ids}
    cells = {column: labels for column in candidates.labels if any((labels := factorize_text(body[column])).labels)}
    if len(body) > 1 and layout.time:
        # A constant tells no rows apart. It is kept only as a lone series' name, if its header says that it is one.
        constant = [column for column, each in cells.items() if len(each.labels) == 1]
        if len(names := layout.matching(ID_NAME, constant)) == 1 == len(constant):
            constant.remove(names[0])
        cells = {column: each for column, each in cells.items() if column not in constant}
    named = layout.matching(ID_NAME, list(cells))
    likely = list(dict.fromkeys(named + [column for column in cells if column not in candidates.numbers]))

    def distinct(chosen: list[int]) -> int:
        return count_distinct([time, *(cells[column] for column in chosen)])

    if not _dates_repeat(time) and (len(time.labels) == len(body) or distinct(likely) == len(time.labels)):
        return _find_lone_id({column: cells[column] for column in likely}, named)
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
                f"Any of the columns {layout.quote_names(likely)} could hold the ids. {ask_for_ids()}", "id_col"
            )
    # The first to go are columns with empty cells, and those that number the rows.
    likely.sort(key=lambda c: ("" in cells[c].labels, not layout.periods and len(cells[c].labels) == len(body)))
    for column in likely[::-1]:
        if len(likely) > 1 and distinct(fewer := [other for other in likely if other != column]) == most:
            likely = fewer
    return {column: cells[column] for column in sorted(likely)}


def _dates_repeat(time: Factor) -> bool:
    """Whether dates repeat more than a few rows entered twice would explain."""
    return 3 * len(time.labels) <= 2 * len(time.codes)


def _find_lone_id(cells: Ids, named: list[int]) -> Ids:
    """Where dates tell the rows apart, a column is an id only if it is named as one and comes in blocks."""
    for column, (codes, labels) in cells.items():
        runs = np.count_nonzero(np.diff(codes)) + 1
        if (column in named or len(codes) == 1) and runs == len(labels) <= max(len(codes) // 2, 1):
            return {column: cells[column]}
    return {}


def fill_ids(ids: Ids, body: pd.DataFrame, layout: Layout, request: Request) -> Ids:
    """Fill the ids that merged cells and pivot tables write only once, and refuse other empty ones."""
    complete = {}
    for column, cells in ids.items():
        name = layout.names[column]
        if "" in cells.labels:
            blank = cells.is_blank()
            if not blank[0] and 2 * blank.sum() >= len(blank):
                request.notes.append(f"Empty cells in column {name!r} took the id above them.")
                cells = cells.fill_down()
            elif (nameless := np.all([part.is_blank() for part in ids.values()], axis=0)).any():
                raise OptionError(
                    f"Row {body.index[nameless][0] + 1} has no id in column {name!r}. "
                    f"Fill it in, or choose another {name_option('id_col')}.",
                    "id_col",
                )
        folded = cells.labels.str.lower() if is_plain_ascii(cells.labels) else cells.labels.map(fold)
        plain = folded.str.rstrip(".")
        if plain.has_duplicates:
            alike = cells.labels[plain == plain[plain.duplicated()][0]]
            request.notes.append(f"Ids that are spelled almost alike are separate series: {quote_some(alike)}.")
        complete[column] = cells
    return complete


def find_values(body: pd.DataFrame, ids: list[int], layout: Layout, candidates: Candidates) -> list[int]:
    """One column of values, or one for each series."""
    numbers = [column for column in candidates.numbers if column not in ids]
    blank = [column for column in numbers if not (layout.kinds[:, column] == NUMBER).any()]
    idle = {
        c for c in blank if body[c].isna().all() or NUMBER not in map(classify_cell, factorize_text(body[c]).labels)
    }
    numbers = [column for column in numbers if column not in idle]
    if ids:
        numbers = [column for column in numbers if not layout.matching("id", [column])] or numbers
    values = candidates.targets or layout.matching("y", numbers if ids or layout.matching("ds", layout.time) else [])
    values = values or layout.matching("(obs_)?value", numbers if ids else [])
    values = values or _drop_constants(body, numbers, layout, bool(ids))
    if not values:
        raise OptionError(
            f"No column of numbers was found among {layout.quote_names()}. "
            f"Add one, or name it with {name_option('target_col')}.",
            "target_col",
        )
    if ids and len(values) > 1 and not layout.periods:
        if candidates.targets:
            raise OptionError(
                f"{name_option('target_col')} names {layout.quote_names(values)}, but the ids in "
                f"{layout.quote_names(ids)} already tell the series apart, so one column holds their values. "
                "Name one, and forecast the others in turn.",
                "target_col",
            )
        raise OptionError(
            f"Several columns hold numbers: {layout.quote_names(values)}. Choose one with {name_option('target_col')}. "
            f"Keep those that are known ahead, such as a price, with {name_option('regressors')}.",
            "target_col",
        )
    return values


def _drop_constants(body: pd.DataFrame, numbers: list[int], layout: Layout, has_ids: bool) -> list[int]:
    """Leave out constants, such as a meter's number or a flag. Zeros among several series are one that never sold."""
    if len(numbers) < 2 or len(body) <= FEW_ROWS:
        return numbers
    suspects = {
        column: factorize_text(body[column]) for column in numbers if body[column].iloc[:FEW_ROWS].nunique() == 1
    }
    if any("" in cells.labels for cells in suspects.values()):  # A period yet to come is blank in a constant too.
        filled = np.flatnonzero((body[numbers].notna() & (body[numbers].astype(object) != "")).any(axis=1))
        suspects = {column: cells.take(filled) for column, cells in suspects.items()}
    constant = {column: cells.labels[0] for column, cells in suspects.items() if len(cells.labels) == 1}
    varying = [column for column in numbers if column not in constant]
    if varying and not layout.matching(VALUE_NAME, varying):
        # Steady sales beside a price may well be what is to be forecast. So may a long table's first numbers.
        leading = [column for column in constant if has_ids and column < varying[0]]
        for column in layout.matching(VALUE_NAME, list(constant)) or set(leading) - set(
            layout.matching(ID_NAME, leading)
        ):
            del constant[column]
        varying = [column for column in numbers if column not in constant]
    if len(varying) > 1:
        return [column for column in numbers if not constant.get(column, "").strip("0.,")]
    return varying or numbers


def check_roles(ids: Ids, values: list[int], time: Factor, layout: Layout) -> None:
    """Refuse to read columns of numbers as a series each if dates repeat: one of them is probably the id."""
    if not ids and not layout.periods and len(values) > 1 and _dates_repeat(time):
        raise OptionError(
            f"Dates repeat, and any of {layout.quote_names(values)} could hold ids or values. {ask_for_ids()} "
            f"If there is one series, name its values with {name_option('target_col')}.",
            "id_col",
        )
