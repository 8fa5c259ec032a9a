"""Decide from a sheet's first rows where its header is, and whether time runs down a column or across the header.

Which columns are ids and which are values depends on all the rows, so that is left to `column_roles`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fastes.base.errors import OptionError
from fastes.files.cells import NAMES_LISTED, clean, factorize, fold, quote, quote_some
from fastes.files.dates import CLOCK, DATE_PARTS, NUMBERED, is_fiscal, is_part_of_year, is_year, parse_date, parse_dates
from fastes.files.numbers import is_missing, parse_number
from fastes.files.request import Names, Question, Request, as_list, name_option

EMPTY, MISSING_MARK, NUMBER, DATE, TEXT = range(5)  # The kinds of cell.

TIME_NAME = re.compile(
    rf"(.*[ _])?({'|'.join(DATE_PARTS.values())}|ds|t|date|datum|data|fecha|time|datetime|timestamp|periode?"
    r"|yyyymm(dd)?|year[ _-]?(month|week))([ _]?(key|id|no\.?|number|num|ending|start|end))?"
)
BUYER_NAME = re.compile(
    r".*(customer|buyer|client|guest|kunde|recipient|e-?mail|(ship|bill|first|last|full)\w* ?name).*"
    r"|(member|patient|(sold|ship|bill)[ -]to|.*phone)([ _]?(name|id|no\.?|number))?"
)
PERIOD_PREFIXES = {"w", "wk", "week", "kw", "d", "day", "m", "month", "q", "quarter", "y", "year", "p", "period", "t"}
UNNAMED_PARTS = {4: "quarter", 12: "month", 52: "week", 53: "week"}


@dataclass
class Layout:
    """A sheet's header and first rows. Columns are given by position.

    `time` is the column of dates, or the parts of a date, and `periods` are the columns that are a period each. A table
    with years down and months across has both.
    """

    names: list[str]
    first_row: int  # the row below the header
    cells: np.ndarray  # the text of the first rows from there on
    kinds: np.ndarray  # and the kind of each cell
    time: list[int] = field(default_factory=list)
    periods: list[int] = field(default_factory=list)
    unnamed: list[int] = field(default_factory=list)
    extras: dict[str, tuple[int, str]] = field(default_factory=dict)  # by the caller's name: column and keyword
    questions: list[Question] = field(default_factory=list)

    @classmethod
    def from_header(cls, row: int, cells: np.ndarray, kinds: np.ndarray) -> "Layout":
        """The layout with this row as its header, or with no header if the row is -1."""
        header = cells[row] if row >= 0 else np.full(cells.shape[1], "")
        names = [text or f"column {column + 1}" for column, text in enumerate(header)]
        return cls(names, row + 1, cells[row + 1 :], kinds[row + 1 :], unnamed=np.flatnonzero(header == "").tolist())

    def extra_columns(self, keyword: str | None = None) -> list[int]:
        """All of them, or those that one keyword of `read` names, such as "groups"."""
        return [column for column, own in self.extras.values() if keyword in (None, own)]

    def lookup(self, name: str) -> list[int]:
        """The first column of this name, if there is one."""
        return [column for column, text in enumerate(self.names) if fold(text) == fold(name)][:1]

    def find(self, names: Names, keyword: str) -> list[int]:
        """The columns that the caller names under `keyword`, in any letter case. Each must exist once."""
        found = []
        for name in as_list(names):
            wanted = clean(name)
            matches = [column for column, text in enumerate(self.names) if text == wanted]
            matches = matches or [column for column, text in enumerate(self.names) if fold(text) == fold(wanted)]
            # A message shows a long name cut short, and a line break as \n.
            matches = matches or [column for column, text in enumerate(self.names) if quote(text)[1:-1] == wanted]
            if len(matches) != 1:
                count = "Several columns are" if matches else "No column is"
                raise OptionError(
                    f"{count} named {name!r}, as {name_option(keyword)} asks. The columns are {self.quote_names()}.",
                    keyword,
                )
            found += matches
        return found

    def quote_names(self, columns: Sequence[int] | None = None) -> str:
        return quote_some(self.names if columns is None else [self.names[column] for column in columns], NAMES_LISTED)

    def ask(self, keyword: str, likeliest: Sequence[int], text: str) -> None:
        self.questions.append(Question(keyword, [self.names[column] for column in likeliest], text))

    def join_names(self, columns: Sequence[int]) -> str:
        return " / ".join(self.names[column] for column in columns)

    def matching(self, pattern: str | re.Pattern[str], columns: Sequence[int]) -> list[int]:
        """Those of the columns whose folded names match the pattern."""
        return [column for column in columns if re.fullmatch(pattern, fold(self.names[column]))]

    def numeric_columns(self) -> list[int]:
        return np.flatnonzero(_is_numeric_column(self.kinds)).tolist()

    def columns_mostly_of(self, kind: int, columns: Sequence[int]) -> list[int]:
        """Those of the columns in which most of the filled cells are of this kind."""
        counts, filled = (self.kinds == kind).sum(axis=0), (self.kinds != EMPTY).sum(axis=0)
        return [column for column in columns if 2 * counts[column] > filled[column]]

    def sample(self, column: int) -> list[str]:
        """A column's first filled cells, on the rows of data."""
        return self.cells[_data_rows(self.kinds) & (self.kinds[:, column] != EMPTY), column].tolist()


def classify_cell(text: str) -> int:
    if parse_number(text):
        return NUMBER
    if is_missing(text):
        return MISSING_MARK if text else EMPTY
    return DATE if parse_date(text) else TEXT


def classify_cells(head: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The text and the kind of each cell."""
    codes, labels = factorize(pd.Series(head.to_numpy().ravel(), dtype=object))
    texts = [clean(label) for label in labels]
    cells = np.array(texts, object)[codes].reshape(head.shape)
    kinds = np.array([classify_cell(text) for text in texts], np.int8)[codes].reshape(head.shape)
    return cells, kinds


def find_header_with(names: Iterable[str], head: pd.DataFrame) -> Layout | None:
    """For a file whose columns are known: the layout under the first row that has these names and more."""
    cells, kinds = classify_cells(head)
    wanted = set(map(fold, names))
    for row, line in enumerate(cells):
        if wanted < set(map(fold, line)) - {""}:
            return Layout.from_header(row, cells, kinds)
    return None


def find_layout(head: pd.DataFrame, request: Request, is_delimited: bool = True) -> Layout:
    """For any table of series: find its header, and its `time` or `periods`."""
    cells, kinds = classify_cells(head)
    if not np.isin(kinds, (NUMBER, DATE)).any() or (len(kinds) == 1 and TEXT in kinds):
        raise ValueError("There are no rows of data. A table needs numbers, and usually dates.")
    cells, kinds = _cut_side_calculation(cells, kinds, request, is_delimited)
    _merge_year_rows(cells, kinds)
    row, periods = _find_period_row(cells, kinds, request) if request.time_col is None else (0, [])
    if not periods:
        row = _find_header_row(cells, kinds, request)
    layout = Layout.from_header(row, cells, kinds)
    layout.extras = {name: (layout.find(name, key)[0], key) for name, key in request.extras().items()}
    if above := [next(filter(None, line)) for line in cells[: max(row, 0)] if any(line)]:
        request.notes.append(f"Left out the text above the header: {quote_some(above)}.")
    layout.time = layout.find(request.time_col, "time_col")
    layout.periods = _find_named_periods(layout, request.period_cols) or periods
    if not layout.time and not layout.periods:
        _find_time(layout, request)
    elif layout.periods and not layout.time:
        others = sorted(set(range(len(layout.names))) - {*layout.periods, *layout.extra_columns()})
        if all(is_year(layout.names[column]) for column in layout.periods):
            layout.time = [column for column in others if _mostly(map(is_part_of_year, layout.sample(column)))][:1]
    return layout


def _cut_side_calculation(
    cells: np.ndarray, kinds: np.ndarray, request: Request, is_delimited: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The table ends at a column with no header, if the rest are much shorter and the caller names none of them.

    In text that column must be empty, and is kept, to catch a number that was split at its comma.
    """
    filled = kinds != EMPTY
    asked = request.names()
    is_named = np.array([bool(asked) and not asked.isdisjoint(map(fold, column)) for column in cells.T])
    counts = filled[_data_rows(kinds)].sum(axis=0)
    last = np.flatnonzero((2 * counts > counts.max()) | is_named)[-1]
    top = filled if is_delimited else filled[: (filled[:, last] & _data_rows(kinds)).argmax() + 1]
    gaps = np.flatnonzero(~top[:, last:].any(axis=0))
    for width in last + gaps + is_delimited:
        if not filled[:, width:].any() or not _continues_table(cells[:, width:], kinds[:, width:]):
            if beside := [text for text in cells[:, width:].ravel() if text]:
                request.notes.append(f"Left out the cells beside the table: {quote_some(beside)}.")
            return cells[:, :width], kinds[:, :width]
    return cells, kinds


def _continues_table(cells: np.ndarray, kinds: np.ndarray) -> bool:
    """Whether the first of these columns that is filled is a period, or a series that starts late."""
    column = (kinds != EMPTY).any(axis=0).argmax()
    row = (kinds[:, column] != EMPTY).argmax()
    heading, below = kinds[row, column], kinds[row + 1 :, column]
    if TEXT in below or DATE in below or _data_rows(kinds[:row]).any():
        return False
    is_late = heading == TEXT and NUMBER not in kinds[row] and not below[:1].any()
    return is_late or heading == DATE or is_year(cells[row, column])


def _data_rows(kinds: np.ndarray) -> np.ndarray:
    """The rows that hold a number; or a date, in a log that has no numbers."""
    return (kinds == (NUMBER if NUMBER in kinds else DATE)).any(axis=1)


def _mostly(flags: Iterable[object]) -> bool:
    found = list(flags)
    return 2 * sum(map(bool, found)) > len(found)


def _is_numeric_column(kinds: np.ndarray) -> np.ndarray:
    """The columns with no more words than numbers, on the rows that hold a number."""
    rows = kinds[(kinds == NUMBER).any(axis=1)]
    return (rows == NUMBER).sum(axis=0) >= np.maximum((rows >= DATE).sum(axis=0), 1)


def _date_columns(kinds: np.ndarray) -> list[int]:
    """The columns with dates on a third of the rows of data. The rest may be years among quarters."""
    rows = kinds[_data_rows(kinds)]
    dates = (rows == DATE).sum(axis=0)
    return np.flatnonzero((3 * dates >= len(rows)) & (dates >= np.maximum((rows == TEXT).sum(axis=0), 1))).tolist()


def _merge_year_rows(cells: np.ndarray, kinds: np.ndarray) -> None:
    """Join a row of years, each written over its first month or quarter, to the row of those below it."""
    for above in np.flatnonzero((kinds[:-1] == NUMBER).any(axis=1) & ((kinds[1:] == TEXT).sum(axis=1) > 1)):
        parts = np.flatnonzero([is_part_of_year(text) for text in cells[above + 1]])
        if len(parts) > 1 and is_year(cells[above, parts[0]]):
            years = pd.Series(cells[above]).where(cells[above] != "").ffill().to_numpy(object)
            cells[above + 1, parts], kinds[above + 1, parts] = years[parts] + " " + cells[above + 1, parts], DATE
            cells[above], kinds[above] = "", EMPTY


def _find_header_row(cells: np.ndarray, kinds: np.ndarray, request: Request) -> int:
    """Of the rows above the data, the one that names most columns; -1 if there is none.

    A row of units may have as many distinct cells. It loses the tie, as it lacks familiar names and repeats itself.
    """
    numeric, dated = _is_numeric_column(kinds), _date_columns(kinds)
    numbers, words = ((kinds[:, numeric] == kind).sum(axis=1) for kind in (NUMBER, TEXT))
    is_data = (numbers >= numeric.any()) & (words <= numbers)
    if dated:
        is_data &= np.isin(kinds[:, dated[0]], (DATE, NUMBER))
    else:
        is_data &= (kinds[:, numeric.argmax()] < DATE) & (2 * (kinds[:, numeric] != EMPTY).sum(axis=1) > numeric.sum())
    start = int(is_data.argmax()) if is_data.any() else 1
    used = (kinds[start:] != EMPTY).any(axis=0)
    asked = request.names()

    def rank(row: int) -> tuple[int, ...]:
        names = set(cells[row, used]) - {""}
        familiar = any(TIME_NAME.fullmatch(fold(name)) or fold(name) == "title" for name in names)
        n_asked, n_numbers = len(asked & set(map(fold, names))), int(np.isin(kinds[row], (NUMBER, DATE)).sum())
        n_repeats = int((cells[row, used] != "").sum()) - len(names)
        return len(names), n_asked, familiar, -n_numbers, -n_repeats, row

    rows = [row for row in range(start) if (kinds[row] != EMPTY).any() and DATE not in kinds[row, dated]]
    return max(rows, key=rank, default=-1)


def _find_period_row(cells: np.ndarray, kinds: np.ndarray, request: Request) -> tuple[int, list[int]]:
    """Find a row of dates, or of evenly rising numbers, over most columns of numbers. Return it and its columns."""
    with_numbers = (kinds == NUMBER).sum(axis=1) > 1
    for row in range(with_numbers.argmax() + 1 if with_numbers.any() else 0):
        below = kinds[row + 1 :]
        numeric, dated = _is_numeric_column(below), _date_columns(below)
        if kept := set(map(fold, request.extras())):  # A group may be a number, or a date.
            is_free = np.array([fold(name) not in kept for name in cells[row]])
            numeric, dated = numeric & is_free, [column for column in dated if is_free[column]]
        columns = np.flatnonzero(np.isin(kinds[row], (DATE, NUMBER)))
        if len(columns) < 2 + bool(dated) or 2 * numeric[columns].sum() <= numeric.sum():
            continue
        labels = cells[row, columns].tolist()
        if _mostly(kinds[row, columns] == DATE):
            return row, columns.tolist()
        has_time = dated or any(TIME_NAME.fullmatch(fold(name)) for name in cells[: row + 1, numeric].ravel())
        if not has_time and not (row and _mostly(kinds[row - 1, columns] == TEXT)) and _look_like_periods(labels):
            return row, columns.tolist()
    return 0, []


def _look_like_periods(labels: list[str]) -> bool:
    """Whether whole numbers run like periods: by ones, or one way through dates such as 2024, 202401 or 45322."""
    if not all(label.isdecimal() for label in labels):
        return False
    steps = set(np.diff([float(label) for label in labels]))
    times = parse_dates(pd.Index(labels), "", None, [])
    is_dated = times.values.dtype.kind == "M" and times.valid.all()
    return steps == {1} or (bool(is_dated) and (min(steps) > 0 or max(steps) < 0))


def _find_named_periods(layout: Layout, names: Names) -> list[int]:
    if not isinstance(names, str) or names.count(":") != 1:
        return layout.find(names, "period_cols")
    first, last = sorted(layout.find(names.split(":"), "period_cols"))
    return list(range(first, last + 1))


def _find_time(layout: Layout, request: Request) -> None:
    """Set `time`, or `periods` where they are not dates by themselves. A lone column of numbers needs neither."""
    taken = layout.find(request.id_col, "id_col") + layout.find(request.target_col, "target_col")
    taken += layout.extra_columns()
    free = [column for column in range(len(layout.names)) if column not in taken]
    fiscal = [column for column in free if len(cells := layout.sample(column)) > 1 and all(map(is_fiscal, cells))]
    if dated := [column for column in _date_columns(layout.kinds) if column in free and column not in fiscal]:
        dated = layout.matching("ds|date", dated) or dated
        if len(dated) > 1:
            text = (
                f"Several columns hold dates: {layout.quote_names(dated)}. Choose one with {name_option('time_col')}."
            )
            dated = [max(dated, key=lambda column: len(layout.sample(column)))]
            layout.ask("time_col", dated, text)
        clocks = [column for column in free if _mostly(CLOCK.match(fold(text)) for text in layout.sample(column))]
        layout.time = dated + (clocks or layout.matching(DATE_PARTS["hour"], free))[:1]
        return
    numeric = layout.numeric_columns()
    years = [column for column in free if column in numeric and _mostly(map(is_year, layout.sample(column)))]
    leading = [column for column in years if column == numeric[0] != numeric[-1]]
    years = fiscal or layout.matching(TIME_NAME, years) or leading
    seasons = [column for column in free if is_part_of_year(layout.names[column])]
    if len(seasons) > 1 and years:
        layout.time, layout.periods = years[:1], seasons
    elif time := _find_date_parts(layout, years[:1], free, request.notes) or _find_period_numbers(layout, free):
        layout.time = time
    elif periods := _find_numbered_columns(layout, free):
        layout.periods = periods
    elif misnamed := [name for name, (column, _) in layout.extras.items() if column in _date_columns(layout.kinds)]:
        keyword = layout.extras[misnamed[0]][1]
        raise OptionError(
            f"{name_option(keyword)} names {misnamed[0]!r}, which holds the dates. Name another column.", keyword
        )
    elif NUMBER not in layout.kinds:
        raise ValueError(f"No column of numbers was found among {layout.quote_names()}. Add the values to forecast.")
    elif (layout.kinds != EMPTY).any(axis=0).sum() > 1:
        raise OptionError(
            f"No column of dates was found among {layout.quote_names()}; the first row is "
            f"{quote_some(layout.cells[0] if len(layout.cells) else [])}. Dates need a year: add it if they lack one. "
            f"Otherwise name the column of dates or period numbers with {name_option('time_col')}, "
            f"or a column per period with {name_option('period_cols', 'FIRST:LAST')}.",
            "time_col",
        )


def _find_date_parts(layout: Layout, year: list[int], free: list[int], notes: list[str]) -> list[int]:
    """The column of years, and those that divide it, such as month and day."""
    if not year:
        return []
    if layout.numeric_columns():
        _name_date_parts(layout, year[0], free, notes)
    others = [column for column in free if column not in year]
    month, quarter, week, day, hour = (
        layout.matching(DATE_PARTS[part], others)[:1] for part in ("month", "quarter", "week", "day", "hour")
    )
    month = month or [column for column in others if _mostly(map(is_part_of_year, layout.sample(column)))][:1]
    return year + (month + day + hour if month and day else week or month or quarter)


def _name_date_parts(layout: Layout, year: int, free: list[int], notes: list[str]) -> None:
    """With no header, name the columns after the year by their largest numbers: 12 means months, and so on."""
    counts = []
    for column in range(year + 1, layout.numeric_columns()[-1]):
        cells = layout.sample(column)
        if column not in free or column not in layout.unnamed or not cells or not all(map(str.isdecimal, cells)):
            break
        counts.append(max(map(int, cells)))
    if counts[1:2] == [31] and counts[0] <= 12:
        parts = ["month", "day"]
    else:
        parts = [UNNAMED_PARTS[count] for count in counts[:1] if count in UNNAMED_PARTS]
    if parts and len(set(years := layout.sample(year))) < len(years):
        layout.names[year + 1 : year + 1 + len(parts)] = parts
        notes.append(f"The numbers after the year were read as the {' and '.join(parts)}.")


def _find_period_numbers(layout: Layout, free: list[int]) -> list[int]:
    """The one column with a name for time, or else a first column that counts."""
    numbered = [column for column in free if _mostly(NUMBERED.match(text) for text in layout.sample(column))]
    if layout.numeric_columns() == numbered == free[:1]:
        return []
    if named := layout.matching(TIME_NAME, numbered):
        return named if len(named) == 1 else []
    counts = len(labels := layout.sample(0)) > 2 and 0 in free and _look_like_periods(labels)
    return [0] if counts and not _find_numbered_columns(layout, free) else []


def _find_numbered_columns(layout: Layout, free: list[int]) -> list[int]:
    """Columns with names such as W1, W2, W3."""
    matches = {column: NUMBERED.fullmatch(fold(layout.names[column])) for column in free}
    prefixes = {column: match[1].rstrip("_") for column, match in matches.items() if match and match[1]}
    periods = [column for column, prefix in prefixes.items() if prefix in PERIOD_PREFIXES]
    return periods if len(periods) > 2 and len({prefixes[column] for column in periods}) == 1 else []
