"""Fiscal years: a year written beside months that run on into the next calendar year."""

import re
from itertools import pairwise

import pandas as pd

from .cells import fold
from .dates import MONTHS

YEAR_AND_MONTH = re.compile(r"(?:fy ?)?(\d{4})(?:[/-]\d\d(?:\d\d)?)? ([a-z]+|0?[1-9]|1[0-2])\.?")


def in_calendar_years(labels: pd.Index, notes: list[str]) -> pd.Index:
    """Labels of a year and a month, in file order. A year is fiscal if its months run on from December to January."""
    pairs = [_year_and_month(label) for label in labels.tolist()]
    steps = [
        (year, month, later) for (year, month), (same, later) in pairwise(pairs) if year == same and month and later
    ]
    turning = {year for year, month, _ in steps if month == 12}
    if not turning or any(later != month % 12 + 1 for _, month, later in steps):
        return labels
    firsts = {year: month for year, month in reversed(pairs) if month}
    first = min(firsts[year] for year in turning)
    notes.append(f"The years start in month {first}, and were read as named after the year in which they start.")
    dated = (f"{year + (month < first)}-{month:02}" if month else None for year, month in pairs)
    return pd.Index([new or old for new, old in zip(dated, labels, strict=True)])


def _year_and_month(label: str) -> tuple[int, int]:
    if not (match := YEAR_AND_MONTH.fullmatch(fold(label))):
        return 0, 0
    return int(match[1]), int(match[2]) if match[2].isdecimal() else MONTHS.get(match[2], 0)
