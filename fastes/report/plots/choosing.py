"""Which series of a panel to draw, what to call them, and their rows."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arguments import SeriesId, SeriesIds
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.errors import invalid
from fastes.data.panel import Panel
from fastes.data.rows import Rows

FIRST_FEW = 6
MOST_SERIES = 40  # More small multiples than this take long to lay out, and cannot be read.


@dataclass(frozen=True)
class Choice:
    numbers: Ints
    titles: list[str]
    heading: str  # Says that series were left out, if the caller did not choose.


def choose(ids: pd.DataFrame | None, series: SeriesIds, usable: Mask, few: int = FIRST_FEW) -> Choice:
    """The series with these ids, or else the first few that are usable."""
    if ids is None:
        if series is not None:
            raise ValueError(f"series={series!r} picks by id, but there are no ids to pick from. Leave it out.")
        return Choice(np.zeros(1, np.int64), [""], "")
    numbers = np.flatnonzero(usable if usable.any() else ~usable)[:few] if series is None else _find(ids, series)
    rows = ids.take(numbers).itertuples(index=False)
    titles = [textwrap.fill(", ".join(map(str, row)), 48) for row in rows]
    partial = series is None and len(numbers) < len(ids)
    return Choice(numbers, titles, f"{len(numbers)} of {len(ids):,} series" * partial)


def choose_one(ids: pd.DataFrame | None, series: SeriesId, usable: Mask) -> tuple[int, str]:
    """The number and name of the one series that a plot has room for."""
    choice = choose(ids, series, usable, 1)
    if len(choice.numbers) > 1:
        raise ValueError(f"This plot shows one series, not {len(choice.numbers)}. Pass one id as series=.")
    return int(choice.numbers[0]), choice.titles[0] + f" ({choice.heading})" * bool(choice.heading)


def titled(name: str, subject: str) -> str:
    return f"{name}: {subject}" if name else subject


def history(panel: Panel, number: int) -> tuple[Any, Floats]:
    """One series' dates and values."""
    values, _ = panel.slice(number, number + 1)
    return dates_of(panel, number, len(values)), values


def dates_of(panel: Panel, number: int, count: int) -> Any:
    return panel.calendar[number : number + 1].dates(np.zeros(1, np.int64), np.array([count]))


def rows_in(table: pd.DataFrame, rows: Rows, number: int) -> pd.DataFrame:
    """One series' part of the long table that `rows` was read from, in the order of time."""
    places = np.arange(rows.starts[number], rows.ends[number])
    part, times = table.take(rows.source_rows(places)), rows.times
    return part.assign(**{"_time": times.type.restore(times.utc[places])}).set_index("_time")


def _find(ids: pd.DataFrame, series: Any) -> Ints:
    compound = ids.shape[1] > 1
    several = pd.api.types.is_list_like(series) and not (compound and isinstance(series, tuple))
    wanted = list(dict.fromkeys(series)) if several else [series]
    if not 1 <= len(wanted) <= MOST_SERIES:
        raise invalid("series", f"must name from 1 to {MOST_SERIES} series, not {len(wanted):,}.")
    known = pd.MultiIndex.from_frame(ids) if compound else pd.Index(ids.iloc[:, 0])
    if compound and not all(isinstance(each, tuple) and len(each) == ids.shape[1] for each in wanted):
        raise ValueError(f"An id is a tuple of {list(ids)}, such as {known[:1].tolist()[0]!r}, not {series!r}.")
    numbers = known.get_indexer(wanted)
    if (numbers < 0).any():
        raise ValueError(f"There is no series {wanted[numbers.argmin()]!r}. The ids begin {known[:3].tolist()}.")
    return numbers
