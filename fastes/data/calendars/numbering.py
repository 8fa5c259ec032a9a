"""Whole numbers that stand for dates, such as 202412, 20241231, week 202452 and quarter 20244.

They are read as dates while the calendars are found, and turned back into such numbers in every result.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, ranges
from fastes.data.calendars.patterns import CYCLE_YEARS, Pattern, month_starts
from fastes.data.calendars.times import Times, TimeType

FIRST_YEAR, LAST_YEAR = 1800, 2199
SCALES = 10, 100, 10_000  # What the year is multiplied by.
FEW_WRONG = 0.05  # Less than one in thirteen, so that a count from 1 to 13 is not months with a typing error.
YEARS = 1970 + np.arange(CYCLE_YEARS)
DATES = TimeType("s")
ISO_FORMS = {"D": "{0}-{1:.2}-{2}", "7D": "{0}-W{1}", "M": "{0}-{1}", "3M": "{0}-Q{1}"}  # By `Numbering.unit`.


@dataclass(frozen=True)
class Numbering:
    """The numbers that are dates, from the start of 1970, and the NumPy unit of time from each to the next."""

    numbers: Pattern
    unit: str

    @property
    def first_day(self) -> int:
        """Of the first number, counted from 1970. That year's first week began on a Monday in December."""
        return -3 if self.unit == "7D" else 0

    def as_dates(self, times: Times) -> Times:
        codes, distinct = pd.factorize(times.utc)
        dates = self.numbers.positions(distinct).astype(f"M8[{self.unit}]").astype("M8[s]").view(np.int64)[codes]
        dates += self.first_day * DATES.day
        return Times(DATES, dates, dates, times.unknown)

    def as_numbers(self, ticks: Ints) -> Ints:
        codes, distinct = pd.factorize(ticks - self.first_day * DATES.day)
        return self.numbers.ticks(distinct.view("M8[s]").astype(f"M8[{self.unit}]").view(np.int64))[codes]


def find_numbering(times: Times) -> Numbering | None:
    """From the times of a whole table."""
    return choose_numbering([count_numbers(times)]) if may_be_dates(times) else None


def may_be_dates(times: Times) -> bool:
    """A quick look at a sample, which spares counting the rows of a long series of plain steps."""
    if times.type.unit is not None:
        return False
    years = times.utc[:: len(times.utc) // 61 + 1] // np.array(SCALES)[:, None]
    return ((years >= FIRST_YEAR) & (years <= LAST_YEAR)).mean(axis=1).max() >= 0.25


def count_numbers(times: Times) -> pd.Series:
    """The rows that have each distinct number."""
    return pd.Series(times.utc).value_counts()


def choose_numbering(counts: list[pd.Series]) -> Numbering | None:
    """From the `count_numbers` of each part of a table."""
    rows = pd.concat(counts).groupby(level=0).sum()
    numbering, numbers = _recognise(rows), rows.index.to_numpy()
    if numbering is None:
        return None
    scale, steps = numbering.numbers.cycle // CYCLE_YEARS, np.unique(np.diff(numbers))
    if numbers[0] // scale < numbers[-1] // scale and len(steps) == 1 and (len(numbers) > 2 or steps[0] == scale):
        return None  # They keep a step of their own through the turn of the year.
    return numbering


def spell_as_dates(numbers: list[int]) -> list[str] | None:
    """For a reader of files: 202452 as 2024-W52, and so on. None unless the numbers are such dates."""
    numbering = _recognise(pd.Series(numbers).value_counts().sort_index())
    if numbering is None or numbering.unit not in ISO_FORMS:
        return None
    return [ISO_FORMS[numbering.unit].format(text[:4], text[4:], text[6:]) for text in map(str, numbers)]


def _recognise(rows: pd.Series) -> Numbering | None:
    """Months, weeks and days are known by their look. Other parts of a year must show where the year ends."""
    numbers, total = rows.index.to_numpy(), rows.sum()
    low, high = numbers[np.searchsorted(rows.to_numpy().cumsum(), [total // 4, (total - 1) * 3 // 4], "right")]
    scale = next((each for each in SCALES if low // each >= FIRST_YEAR and high // each <= LAST_YEAR), None)
    if scale is None:
        return None
    turns = numbers[0] // scale < numbers[-1] // scale
    is_count = not turns and numbers[-1] - numbers[0] < len(numbers)  # Then an odd one out is no typing error.

    def fits(numbering: Numbering) -> bool:
        wrong = rows[~numbering.numbers.holds(numbers)].sum()
        return wrong == 0 or (not is_count and wrong < FEW_WRONG * total)

    if scale == 10_000:
        readings = [_days()]
    elif scale == 10:
        readings = [_periods(scale, 4, "3M")] if turns else []
    else:
        readings = [_periods(scale, 12, "M")]
        if turns and (np.diff(numbers) == scale - 3).any():  # From a fourth to the next first.
            readings.insert(0, _periods(scale, 4, "3M"))
        if turns:
            readings.append(_periods(scale, 13, "28D"))
        if turns or numbers[-1] % scale > 13:
            readings.append(_periods(scale, 52 + _long_years(rows), "7D"))
    return next(filter(fits, readings), None)


def _periods(scale: int, per_year: int | Ints, unit: str) -> Numbering:
    return Numbering(Pattern(ranges(YEARS * scale + 1, per_year + np.zeros_like(YEARS)), CYCLE_YEARS * scale), unit)


def _days() -> Numbering:
    months = (YEARS[:, None] * 100 + np.arange(1, 13)).ravel()
    lengths = np.diff(month_starts(np.arange(len(months) + 1)))
    return Numbering(Pattern(ranges(months * 100 + 1, lengths), CYCLE_YEARS * 10_000), "D")


def _long_years(rows: pd.Series) -> Mask:
    """The years with a week 53: ISO's, unless the count of rows for each week says otherwise. Then those it shows."""
    thursdays = -(-month_starts(12 * np.arange(CYCLE_YEARS + 1)) // 7)  # Day 0 was a Thursday.
    iso = np.diff(thursdays) == 53
    before, extra, after = (rows.reindex(YEARS * 100 + week, fill_value=0).to_numpy() for week in (52, 53, 101))
    shown, skipped = 2 * extra > before, (extra == 0) & (before > 0) & (after > 0)
    return shown | (iso & (extra > 0)) if (shown & ~iso).any() or (skipped & iso).any() else iso
