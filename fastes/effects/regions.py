"""The named days of a country or a region, from the holidays package."""

import re
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from dateutil.easter import easter

EPOCH = date(1970, 1, 1).toordinal()
REMARK = re.compile(r" *\(.*")  # Such as "(observed)" or "(estimated)".
SAMPLE_YEARS = range(2015, 2035)  # Enough to see which holidays move from month to month.


class NamedDay(NamedTuple):
    day: int  # From 1970.
    name: str
    is_public: bool


def is_region(code: Any) -> bool:
    try:
        _categories(code)
    except (NotImplementedError, AttributeError, TypeError, ValueError):
        return False
    return True


@lru_cache(maxsize=4096)
def named_days(region: str, year: int) -> tuple[NamedDay, ...]:
    """Public holidays, those that the package lists as unofficial, Easter, and the shopping days of late November."""
    public = _days(region, "public", year)
    found = [NamedDay(day.toordinal() - EPOCH, name, True) for day, name in public.items()]
    others = _days(region, "unofficial", year)
    if not any("Easter Sunday" in name for name in public.values()):
        is_orthodox = any(
            "Easter Monday" in name and day != easter(year) + timedelta(1) for day, name in public.items()
        )
        others[easter(year, 2 if is_orthodox else 3)] = "Easter Sunday"
    black_friday = date(year, 11, 23) + timedelta((4 - date(year, 11, 23).weekday()) % 7)
    others |= {black_friday: "Black Friday", black_friday + timedelta(3): "Cyber Monday"}
    return (*found, *(NamedDay(day.toordinal() - EPOCH, name, False) for day, name in others.items()))


@lru_cache(maxsize=512)
def moving_names(region: str) -> frozenset[str]:
    """Those that fall in different months from year to year. To monthly data, the others are just the season."""
    months: dict[str, set[frozenset[int]]] = {}
    for year in SAMPLE_YEARS:
        days = [(name, date.fromordinal(day + EPOCH).month) for day, name, _ in named_days(region, year)]
        for name in {name for name, _ in days}:
            months.setdefault(name, set()).add(frozenset(month for each, month in days if each == name))
    return frozenset(name for name, seen in months.items() if not frozenset.intersection(*seen))


def _days(region: str, category: str, year: int) -> dict[date, str]:
    if category not in _categories(region):
        return {}
    days = _calendar(region, category, year)
    return {day: REMARK.sub("", min(days.get_list(day))) for day in sorted(days)}


@lru_cache(maxsize=512)
def _categories(region: str) -> tuple[str, ...]:
    return _calendar(region, "public").supported_categories


def _calendar(region: str, category: str, year: int | None = None) -> Any:
    import holidays

    country, _, part = region.upper().partition("-")
    return holidays.country_holidays(country, part or None, year, categories=category, language="en_US")
