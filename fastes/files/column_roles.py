"""Decide which columns of a table are the ids, and which hold the values.

`find_candidates` narrows the choice from the first rows. `find_ids` and `find_values` decide from all of them. What
they cannot tell, as is usual in a log of order lines, they leave as a question on the layout.
"""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.errors import OptionError, choose_wording
from fastes.files.cells import (
    Factor,
    combine_codes,
    count_distinct,
    factorize,
    factorize_text,
    fold,
    is_plain_ascii,
    quote_some,
)
from fastes.files.dates import DATE_PARTS
from fastes.files.layout import BUYER_NAME, DATE, NUMBER, Layout, classify_cell
from fastes.files.request import Request, ask_for_ids, name_option

ID_NAME = re.compile(
    r"(.*[ _])?(id|sku|code|key|ean)|(store|shop|item|product|series|dept|department|article|artikel|material|part"
    r"|customer|account|location|site|station|branch|region|country)[ _]?(id|no\.?|nr\.?|nbr|number|name|#)?"
    r"|art(ikel)?[ _.-]*(nr\.?|nummer)"
)
VALUE_NAME = re.compile(
    r"(.*[ _])?(sales|sold|units|qty|quantity|demand|orders|volume|revenue|amount|value|absatz|umsatz|menge)([ _].*)?"
)
SERIAL_NAME = re.compile(
    r".*(\b|_)(id|no|nr|num|number|ref)\.?|.*#|(.*[ _])?(receipt|invoice|order|transaction|ticket|bill|bon|beleg"
    r"|document|line|pos|position|table|till|plu|zip|postcode)(id|no|nr|number|nummer)?"
)
PRODUCT_NAME = re.compile(r".*(item|product|artikel|article|sku|description).*")
SAMPLED_LINES = 5000
FEW_LINES = 20  # So few rows do not show whether they are a log.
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
    dates = layout.columns_mostly_of(DATE, rest) if layout.time and not layout.periods else []
    labels = [column for column in rest if column not in numeric and column not in dates]
    if targets or request.count or len(numbers) > 1:
        # Letters beside a number, as in RON 95, may be a name's as well as a currency's.
        lettered = [column for column in numbers if all(re.search("[A-Za-z]", text) for text in layout.sample(column))]
        early = [column for column in {*rest[:2], *lettered} if column in numeric and _could_be_ids(layout, column)]
        labels = sorted({*labels, *early, *layout.matching(ID_NAME, rest)})
    return Candidates(ids, targets, labels, numbers)


def _could_be_ids(layout: Layout, column: int) -> bool:
    """Whether the column has whole numbers that are left of the periods, in blocks, or beside repeated dates."""
    cells = layout.sample(column)
    if not all(re.fullmatch(r"[\w ]+|\D+", text) for text in cells):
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
    if request.id_col is not None or candidates.ids:
        return fill_ids({column: factorize_text(body[column]) for column in candidates.ids}, body, layout, request)
    groups, asked = layout.extra_columns("groups"), len(layout.questions)
    if groups:
        with suppress(OptionError):  # If the groups do not settle it, it is raised again below.
            attempt = replace(request, notes=[])
            ids = fill_ids(_find_fewest_ids(body, time, layout, candidates), body, layout, attempt)
            if len(layout.questions) == asked and _ids_suffice(ids, groups, body, time):
                request.notes.extend(attempt.notes)
                return ids
        del layout.questions[asked:]
    widened = candidates._replace(labels=sorted({*candidates.labels, *groups}))
    ids = _find_fewest_ids(body, time, layout, widened)
    if len(layout.questions) > asked:
        return ids
    ids = fill_ids(ids, body, layout, request)
    if groups and not _ids_suffice(ids, groups, body, time):  # Its series would pass for rows of a log.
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

    is_stamped = _are_time_stamps(time)
    if (
        not is_stamped
        and not _dates_repeat(time)
        and (len(time.labels) == len(body) or distinct(likely) == len(time.labels))
    ):
        return _find_lone_id({column: cells[column] for column in likely}, named)
    if len(time.labels) > 1:  # An order's number belongs to one date, so it names no series.
        cells = {c: each for c, each in cells.items() if "" in each.labels or distinct([c]) > len(each.labels)}
        likely = [column for column in likely if column in cells]
    if is_stamped:  # Any column tells such rows apart, and one with empty cells holds remarks.
        likely = [column for column in likely if "" not in cells[column].labels]
    most = distinct(likely)
    if 2 * (len(body) - most) >= len(time.labels):
        # Whole numbers under an unfamiliar name are ids only if they recur, and part more than a few repeated rows.
        numbers = [c for c in cells if c not in likely and (layout.periods or 2 * len(cells[c].labels) <= len(body))]
        if numbers and distinct(likely + numbers) == len(body):
            likely, most = likely + numbers, len(body)
    if len(likely) > 1 and (is_stamped or most < len(body)):
        return _ask_for_ids({column: cells[column] for column in likely}, layout)
    # The first to go are columns with empty cells, and those that number the rows.
    likely.sort(key=lambda c: ("" in cells[c].labels, not layout.periods and len(cells[c].labels) == len(body)))
    for column in likely[::-1]:
        if len(likely) > 1 and distinct(fewer := [other for other in likely if other != column]) == most:
            likely = fewer
    ids = {column: cells[column] for column in sorted(likely)}
    if len(body) > FEW_LINES and not layout.periods and _are_doubtful(ids, cells, time, layout):
        return _ask_for_ids({c: each for c, each in cells.items() if c in ids or c not in candidates.numbers}, layout)
    return ids


def _are_doubtful(ids: Ids, cells: Ids, time: Factor, layout: Layout) -> bool:
    """Whether columns that tell the rows apart may yet be buyers, measures or the numbers of each day's lines."""
    unfamiliar = [column for column in ids if not layout.matching(ID_NAME, [column])]
    if not unfamiliar and not _find_buyers(ids, layout):
        return False
    distinct, fill = count_distinct([time, *ids.values()]), _measure_fill(ids, time)
    for column in unfamiliar if len(ids) > 1 else ():
        others = [each for other, each in ids.items() if other != column]
        parts_few_rows = 2 * (distinct - count_distinct([time, *others])) < len(time.labels)
        if parts_few_rows and (fill < 0.9 or np.bincount(combine_codes(list(ids.values()))).min() <= FEW_ROWS):
            return True
    if set(unfamiliar) & set(layout.numeric_columns()):
        comes_and_goes = 2 * int(np.count_nonzero(np.diff(np.bincount(time.codes)))) > len(time.labels)
        is_sorted = np.count_nonzero(np.diff(codes := combine_codes(list(ids.values())))) == codes.max()
        return not is_sorted and (fill < 0.5 or (comes_and_goes and len(cells) > len(ids)))
    if not is_log(ids, time) and _are_long_periods(time):
        return False
    if _find_buyers(ids, layout):
        return not 0.5 < fill <= 1
    are_many = any(len(ids[column].labels) > FEW_LINES for column in unfamiliar)
    return are_many and fill < 0.5 and is_log(ids, time) and not layout.matching(PRODUCT_NAME, unfamiliar)


def _are_long_periods(time: Factor) -> bool:
    """Whether the dates are weeks or longer, and so those of sums rather than of orders."""
    return time.labels.dtype.kind == "M" and time.labels.sort_values().diff().min() > pd.Timedelta(days=6)


def _find_buyers(cells: Ids, layout: Layout) -> list[int]:
    """The columns that may hold people: by their name, or since most of their texts have only a few rows."""
    rare = [column for column, each in cells.items() if np.median(np.bincount(each.codes)) <= FEW_ROWS]
    vouched = layout.matching(ID_NAME, rare) + layout.matching(PRODUCT_NAME, rare)
    return layout.matching(BUYER_NAME, list(cells)) + sorted(set(rare) - set(vouched))


def _ask_for_ids(cells: Ids, layout: Layout) -> Ids:
    """The likeliest column is named as a product's or an id, or else has few texts. The message shows none of them."""
    others = [column for column in cells if column not in _find_buyers(cells, layout)]
    short = [c for c in others if len(cells[c].labels) <= FEW_LINES and c not in layout.numeric_columns()]
    likeliest = (layout.matching(PRODUCT_NAME, others) or layout.matching(ID_NAME, others) or short)[:1]
    lone = choose_wording("id_col=[]", command="--id none")
    text = f"Any of the columns {layout.quote_names(list(cells))} could hold the ids. {ask_for_ids()}"
    layout.ask("id_col", likeliest, f"{text} For one series of all rows, give {lone}.")
    return {column: cells[column] for column in likeliest}


def _measure_fill(ids: Ids, time: Factor) -> float:
    """The rows that these series have for each of the table's dates, from their first to their last."""
    dates = pd.Series(time.labels.argsort().argsort()[time.codes]).groupby(combine_codes(list(ids.values())))
    return len(time.codes) / (dates.max() - dates.min() + 1).sum()


def _are_time_stamps(time: Factor) -> bool:
    """Whether the times are the moments of sales, which unlike any calendar's have gaps of many lengths."""
    return (
        time.labels.dtype.kind == "M"
        and len(set(np.diff(np.sort(time.labels.asi8[:1000])))) > FEW_LINES
        and ((time.labels != time.labels.normalize()).any())
    )


def is_log(ids: Ids, time: Factor) -> bool:
    """Whether the rows are lines of orders, which must be added up."""
    return _are_time_stamps(time) or count_distinct([time, *ids.values()]) < len(time.codes)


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


def find_values(body: pd.DataFrame, ids: Ids, time: Factor, layout: Layout, candidates: Candidates) -> list[int]:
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
    if not values:
        serials = _find_serials(body, numbers, ids, time, layout) if layout.time and len(body) > FEW_LINES else []
        values = _drop_constants(body, [column for column in numbers if column not in serials], layout, bool(ids))
    if not values:
        found = (
            f"The numbers in {layout.quote_names(serials)} seem to be labels, such as a receipt's." if serials else ""
        )
        text = found or f"No column of numbers was found among {layout.quote_names()}."
        counting = f"To count the lines, give {choose_wording('count=True (--count)', command='--count')}."
        layout.ask("count", [], f"{text} {counting} Or name the values with {name_option('target_col')}.")
    elif len(values) > 1 and not layout.periods:
        _check_one_per_series(values, ids, time, layout, bool(candidates.targets))
    return values


def _find_serials(body: pd.DataFrame, numbers: list[int], ids: Ids, time: Factor, layout: Layout) -> list[int]:
    """Whole numbers that may be a receipt's: by their name, since they count on, or since each has one date."""
    whole = [c for c in numbers if all(re.fullmatch(r"-?\d+(\.0)?", text) for text in layout.sample(c))]
    named = sorted({*layout.matching(SERIAL_NAME, whole), *layout.matching(ID_NAME, whole)})
    vouched = layout.matching(VALUE_NAME, numbers) + layout.matching(".*total.*", numbers)
    firsts = {
        column: pd.to_numeric(body[column][:SAMPLED_LINES].astype(object), errors="coerce")
        for column in whole
        if column in named or column not in vouched
    }
    counting = [column for column, first in firsts.items() if _counts_on(first)]
    if not firsts or not is_log(ids, time):
        return [column for column in named if column in counting]
    if not _are_time_stamps(time) and len(body) - count_distinct([time, *ids.values()]) <= FEW_ROWS:
        return named  # A few rows entered twice make no log.
    dated = [column for column, first in firsts.items() if _have_one_date_each(factorize(first), time)]
    # Large amounts have one date each too, so they give way only to what could be a quantity.
    rest = set(numbers) - {*named, *counting, *dated}
    return sorted({*named, *counting, *(dated if rest <= {*whole, *vouched} else [])})


def _counts_on(numbers: pd.Series) -> bool:
    moves = np.sign(numbers.astype(float).diff())
    return abs(moves.sum()) > 0.6 * abs(moves).sum()  # A till may start again each day.


def _have_one_date_each(first: Factor, time: Factor) -> bool:
    return count_distinct([time.take(np.arange(len(first.codes))), first]) < 1.1 * len(first.labels)


def _check_one_per_series(values: list[int], ids: Ids, time: Factor, layout: Layout, are_named: bool) -> None:
    """Several columns are a series each only if the dates alone tell the rows apart."""
    names, target = layout.quote_names(values), name_option("target_col")
    likeliest = (layout.matching(r".*(qty|quantity|units|menge).*", values) or layout.matching(VALUE_NAME, values))[:1]
    if ids and are_named:
        raise OptionError(
            f"{target} names {names}, but the ids in {layout.quote_names(list(ids))} already tell the series apart, "
            "so one column holds their values. Name one, and forecast the others in turn.",
            "target_col",
        )
    if ids or (not are_named and (layout.questions or _are_time_stamps(time))):
        keeping = f"Keep those that are known ahead, such as a price, with {name_option('regressors')}."
        text = f"Several columns hold numbers: {names}. Choose one with {target}. {keeping}"
        layout.ask("target_col", likeliest or values[:1], text)
    elif _dates_repeat(time):
        text = f"Dates repeat, and any of {names} could hold ids or values. {ask_for_ids()}"
        layout.ask(
            "target_col", likeliest or values[-1:], f"{text} If there is one series, name its values with {target}."
        )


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
