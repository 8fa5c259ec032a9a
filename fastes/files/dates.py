"""Turn the distinct labels of a time column, or of a row of periods, into dates or period numbers.

`parse_date` splits one label into fields, and `parse_dates` decides what only the whole column can tell, such as the
order of day and month. A week, month, quarter or year is dated by its first day.
"""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.errors import OptionError
from fastes.data.calendars.numbering import spell_as_dates
from fastes.data.calendars.times import Clock, apply_offsets
from fastes.files.cells import clean, fold, quote_some
from fastes.files.request import name_option

MONTH_NAMES = (  # English, German, French, Spanish, Italian, Portuguese, Dutch
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
MONTHS = {name[:n]: month for month, names in enumerate(MONTH_NAMES, 1) for name in names.split() for n in (3, 4, 5, 9)}
MONTHS |= {name: month for month, names in enumerate(MONTH_NAMES, 1) for name in names.split()}
UNITS = dict.fromkeys(("q", "qtr", "quarter", "t"), "Q") | dict.fromkeys(("w", "wk", "week", "kw", "cw"), "W")
UNITS |= {"h": "H", "s": "H", "m": "P"}
WEEKDAY = r"\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b"
FILLER = re.compile(rf"{WEEKDAY}|(?<=\d)(st|nd|rd|th)\b|\b(de|of)\b|^[fc]y")
FOOTNOTE = re.compile(r"\*+$|[(\[]\w[)\]]$| [pre]$")
CLOCK = re.compile(
    r"(?:^|[ t])(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(z|utc|gmt|([-+])(\d\d):?(\d\d)?)?$",
)
NUMBERED = re.compile(r"(?:([^\W\d]+)[ -]?)?(\d{1,18})")
SPAN = re.compile(r"^(\d+[./-]\d+[./-]\d+) ?(?:-|to|/) ?\d+[./-]\d+[./-]\d+$")
FISCAL = re.compile(r"(?:FY ?)?(\d{4})[/-](?:\d\d)?(\d\d)")
YEAR_AND_MONTH = re.compile(r"(?:fy ?)?(\d{4})(?:[/-]\d\d(?:\d\d)?)? ([a-z]+|0?[1-9]|1[0-2])\.?")
DATE_PARTS = {  # The names of columns that hold a part of a date.
    "year": "year|yr|jahr|annee|ano|anno|jaar",
    "quarter": "quarter|qtr|quartal|trimestre|kwartaal",
    "month": "month|monat|mois|mes|mese|maand",
    "week": "week|wk|woche|kw|semaine|semana",
    "day": "day|tag|jour|dia",
    "hour": "hour|stunde|heure|hora",
}
YEAR_AND_NUMBER = re.compile(r"^((?:1[7-9]|2[01])\d\d)(?:[-/_. ]0?|0|(?=\d\d))([1-9]\d?)(?:\.0)?$")
ISO = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+(?P<zone>Z|[-+]\d\d:\d\d)?)?")

# A label's shape has Y for four digits, N for two, n for one, M for a month's name, and a letter of UNITS.
# Its fields are year, month, day or k, the number of the unit. A shape that depends on the order has one for each.
SHAPES: dict[str, str | dict[str, str]] = {
    "Y[Nn][Nn]|YM[Nn]": "ymd",
    "[Nn]MY": "dmy",
    "M[Nn][YN]": "mdy",
    "[Nn][Nn]Y": {"dmy": "dmy", "mdy": "mdy", "ymd": ""},
    "[Nn][Nn]N": {"dmy": "dmy", "mdy": "mdy", "ymd": "ymd"},
    "[Nn]MN": {"dmy": "dmy", "mdy": "dmy", "ymd": "ymd"},
    "[Nn]M": {"dmy": "", "mdy": "", "ymd": "ym"},
    "Y[NnM]": "ym",
    "[Nn]Y|M[YN]": "my",
    "YP[Nn]": "y_m",
    "Y[QHW][Nn]|N[QH]n|NWN": "y_k",
    "[QHW][Nn][YN]": "_ky",
    "[Nn][QHW]Y|n[QH]N": "k_y",
    "Y[Nn][QH]": "yk_",
    "Y|YY": "y",
}
DATE_ORDERS = ("dmy", "mdy", "ymd")
MONTHS_IN = {"Q": 3, "H": 6}
YEARS = range(1700, 2200)  # Whole numbers that can pass for a year.
SERIALS, SERIAL_ZERO = range(18_264, 73_051), pd.Timestamp("1899-12-30")  # A spreadsheet's days from 1950 to 2099.
YEARS_AHEAD = 10  # A two-digit year further in the future than this lies in the last century.
CLEAR_MARGIN = 1.5  # How much more regular one order's calendar must be: more than weekends and holidays explain.


class DateFields(NamedTuple):
    """What one label says."""

    readings: tuple[tuple[int, int, int], ...]  # (year, month, day) in each of the DATE_ORDERS
    months: int  # the length of its period, or 0 for a month or less
    seconds: float  # since midnight
    offset: int | None  # minutes east of UTC
    week: tuple[int, int] | None = None  # year and number


class ParsedDates(NamedTuple):
    """A date or a number for each label that is `valid`. `coarse` marks longer periods, such as years among months."""

    values: pd.Index
    valid: np.ndarray
    coarse: np.ndarray


def is_year(text: str) -> bool:
    return len(text) == 4 and text.isdecimal() and int(text) in YEARS


def is_fiscal(text: str) -> bool:
    """Two years in a row, such as 2023/24."""
    return bool((match := FISCAL.fullmatch(text)) and (int(match[1]) + 1) % 100 == int(match[2]))


def is_part_of_year(text: str) -> bool:
    """A month or quarter with no year, such as "Jan" or "Q1"."""
    return fold(text).rstrip(".") in MONTHS or bool(re.fullmatch(r"(q|qtr|quarter) ?[1-4]|m[01]\d", fold(text)))


def parse_date(text: str) -> DateFields | None:
    """The fields of a label shaped like a date. They may not be valid."""
    text, seconds, offset = _split_clock(FOOTNOTE.sub("", fold(text)).strip())
    tokens = re.findall(r"\d+|[a-z]+|[^\s,./_'年月日-]", FILLER.sub(" ", SPAN.sub(r"\1", text)))
    shape = "".join(map(_shape_of_token, tokens))
    if (fields := _fields_of_shape(shape)) is None:
        return None
    numbers = [int(token) if token.isdecimal() else MONTHS.get(token, 0) for token in tokens]
    if "Y" in shape and numbers[shape.index("Y")] not in YEARS:
        return None
    unit = next((letter for letter in shape if letter in "QHW"), "")
    orders = [fields[order] for order in DATE_ORDERS] if isinstance(fields, dict) else [fields] * len(DATE_ORDERS)
    months = 12 if fields == "y" else MONTHS_IN.get(unit, 0)
    named = [dict(zip(order, numbers, strict=False)) for order in orders]
    week = (named[0]["y"] + 2000 * (named[0]["y"] < 100), named[0]["k"]) if unit == "W" else None
    readings = tuple(_monday(*week) if week else _first_day(each, unit) for each in named)
    return DateFields(readings, months, seconds, offset, week)


@lru_cache
def _fields_of_shape(shape: str) -> str | dict[str, str] | None:
    return next((fields for pattern, fields in SHAPES.items() if re.fullmatch(pattern, shape)), None)


def _shape_of_token(token: str) -> str:
    if token.isdecimal():
        return {4: "Y", 2: "N", 1: "n"}.get(len(token.removeprefix("0") if len(token) == 3 else token), "?")
    return "M" if token in MONTHS else UNITS.get(token, "?")


def _first_day(fields: dict[str, int], unit: str) -> tuple[int, int, int]:
    if not fields:
        return 0, 0, 0
    return fields["y"], (fields["k"] - 1) * MONTHS_IN[unit] + 1 if unit else fields.get("m", 1), fields.get("d", 1)


def _monday(year: int, week: int) -> tuple[int, int, int]:
    try:
        return date.fromisocalendar(year, week, 1).timetuple()[:3]
    except ValueError:
        return 0, 0, 0


def _split_clock(text: str) -> tuple[str, float, int | None]:
    """The text before the time of day, that time in seconds, and its offset from UTC in minutes."""
    if not (clock := CLOCK.search(text)):
        return text, 0, None
    hour, minute, second, half, zone, sign, zone_hours, zone_minutes = clock.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    offset = None if zone == "0" else (int(zone_hours) * 60 + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return text[: clock.start()], hours * 3600 + int(minute) * 60 + float(second), offset


def parse_dates(labels: pd.Index, name: str, order: str | None, notes: list[str], clock: Clock = None) -> ParsedDates:
    """Dates, or else period numbers. `name` is the column's, which tells 202405 the week from 202405 the month."""
    if (whole := _parse_in_bulk(labels) if len(labels) else labels) is not None:
        return ParsedDates(whole, np.ones(len(labels), bool), np.zeros(len(labels), bool))
    texts = _expand_numeric_dates([clean(label) for label in labels.tolist()], fold(name), notes)
    parsed = [parse_date(text) for text in texts]
    numbered = [NUMBERED.fullmatch(fold(text)) for text in texts]
    prefix, count = (Counter(match[1] for match in numbered if match).most_common(1) or [("", 0)])[0]
    if count > sum(map(bool, parsed)):
        numbers = np.array([int(match[2]) if match and match[1] == prefix else -1 for match in numbered])
        return ParsedDates(pd.Index(numbers), numbers >= 0, np.zeros(len(labels), bool))
    nothing = DateFields(((0, 0, 0),) * len(DATE_ORDERS), 0, 0, None)
    readings, months, seconds, offsets, weeks = zip(*(fields or nothing for fields in parsed), strict=True)
    days = _choose_order(np.array(readings), texts, order)
    if any(week and week[1] == 53 and np.isnat(day) for week, day in zip(weeks, days, strict=True)):
        days = _count_weeks(weeks, days, notes)
    valid = ~np.isnat(days)
    coarse = valid & (np.array(months) > np.median(np.array(months)[valid] if valid.any() else 0))
    local = _round_drift(pd.DatetimeIndex(days + np.round(np.array(seconds) * 1e6).astype("timedelta64[us]")))
    times = apply_offsets(local, pd.to_timedelta(np.array(offsets, float), "min"), clock)
    if clock is None and times.tz is not None and len(set(offsets) - {None}) > 1:
        notes.append("The times have several offsets, so they were converted to UTC. Local days need their time zone.")
    return ParsedDates(times, valid & ~coarse, coarse)


def _parse_in_bulk(labels: pd.Index) -> pd.Index | None:
    """Stored dates or counts, and ISO dates of one width and zone. None if the labels must be parsed one by one."""
    if labels.dtype.kind == "M" or (labels.dtype.kind in "iu" and labels.min() < YEARS.start):
        return labels if labels.dtype.kind == "M" else labels.astype(np.int64)
    if labels.inferred_type != "string" or not (iso := ISO.fullmatch(labels[0])):
        return None
    if (labels.str.len() != len(iso[0])).any() or (iso["zone"] and not labels.str.endswith(iso["zone"]).all()):
        return None
    dates = pd.to_datetime(labels, format="ISO8601", errors="coerce", cache=False)
    if dates.hasnans:
        return None
    return _round_drift(dates.as_unit("us")) if "." in iso[0] else dates.as_unit("us")


def _expand_numeric_dates(texts: list[str], name: str, notes: list[str]) -> list[str]:
    """Rewrite the labels that only the whole column shows to be dates, such as 2011/12, 202401 and 45322."""
    fiscal = [match for text in texts if (match := FISCAL.fullmatch(text))]
    if len(fiscal) > 1 and all(is_fiscal(match[0]) for match in fiscal):
        notes.append(f"Years such as {fiscal[0][0]!r} were dated by the year in which they start.")
        return [FISCAL.sub(r"\1", text) for text in texts]
    texts = _add_unit_from_name(texts, name)
    numbers = {text: float(text) for text in texts if re.fullmatch(r"\d+(\.\d+)?", text)}
    widths = {len(text.partition(".")[0]) for text in numbers}
    dates = {text: re.sub(r"\.0+$", "", text) for text in numbers}
    if not numbers:
        return texts
    if (
        all(map(str.isdecimal, dates.values()))
        and max(widths) <= 8
        and (spelled := spell_as_dates([*map(int, dates.values())]))
    ):
        dates = dict(zip(dates, spelled, strict=True))
    elif widths == {4} and any(re.search(r"\.(\d{3}|[27]5)", text) for text in numbers):  # R's years with a fraction
        months = {text: round(number * 12) for text, number in numbers.items() if abs(number * 12 % 1 - 0.5) > 0.4}
        dates = {text: f"{month // 12}-{month % 12 + 1}" for text, month in months.items()}
    elif name in ("t", "period") or (name == "ds" and np.diff(sorted(numbers.values())).min(initial=np.inf) == 1):
        pass  # These are more likely counts.
    elif all(SERIALS.start <= number < SERIALS.stop for number in numbers.values()):
        dates = {text: str((SERIAL_ZERO + timedelta(number)).round("s")) for text, number in numbers.items()}
        notes.append("Numbers such as {} were read as a spreadsheet's dates ({}).".format(*next(iter(dates.items()))))
    elif widths <= {9, 10} or widths <= {12, 13}:
        unit = "s" if max(widths) <= 10 else "ms"
        dates = {text: str(pd.Timestamp(int(number), unit=unit)) for text, number in numbers.items()}
        notes.append("Numbers such as {} were read as Unix times ({}).".format(*next(iter(dates.items()))))
    return [dates.get(text, text) for text in texts]


def _add_unit_from_name(texts: list[str], name: str) -> list[str]:
    """Labels such as 2024-02 and 202402 are weeks or quarters, if the column's name says so."""
    names = {part for part in ("quarter", "month") if re.search(rf"(?<![a-z])({DATE_PARTS[part]})(?![a-z])", name)}
    unit = "" if "month" in names else "Q" if "quarter" in names else "W" * bool(re.search(DATE_PARTS["week"], name))
    if not unit or any(re.fullmatch(r"\d{4}\.(\d|\d{3,})", text) for text in texts):  # Fractions of years
        return texts
    if unit == "Q":  # 2024-01 and 2024-04 alone are the months in which quarters start.
        numbers = {int(match[2]) for text in texts if (match := YEAR_AND_NUMBER.match(text))}
        if not numbers <= {1, 2, 3, 4} or numbers <= {1, 4} or numbers == {3}:
            return texts
    return [YEAR_AND_NUMBER.sub(rf"\1-{unit}\2", text) for text in texts]


def _choose_order(readings: np.ndarray, texts: list[str], order: str | None) -> np.ndarray:
    """The days in the order that is valid most often, or else in the one that gives the most regular calendar."""
    options = {name: _build_days(*readings[:, position].T) for position, name in enumerate(DATE_ORDERS)}
    if order:
        return options[order]
    valid = {name: ~np.isnat(days) for name, days in options.items()}
    if yearless := [text for text in compress(texts, valid["ymd"]) if re.fullmatch(r"\d\d?\W*[^\W\d]+", text)]:
        raise OptionError(
            f"{quote_some(yearless[:1])} may be a day with no year. If it starts with the year, "
            f"say {name_option('date_order', 'ymd')}; otherwise save the dates with their years.",
            "date_order",
        )
    named = np.array([bool(re.fullmatch(r"[^\W\d]+\W*(0[1-9]|[12]\d|3[01])", text)) for text in texts]) & valid["mdy"]
    if named.sum() == valid["mdy"].sum() > 3:  # Jan 05 is a month in 2005, unless the labels make better days.
        number, month, _ = readings[named, 1].T
        as_days = _regularity(_build_days(np.full(len(month), 2000), month, number))
        if len(set(number)) > 1 and (as_days > _regularity(options["mdy"][named]) or len(set(month)) == 1):
            raise OptionError(
                f"{quote_some(compress(texts, named), 2)} may be days with no year. If they end with the year, say "
                f"{name_option('date_order', 'mdy')}; otherwise save the dates with their years.",
                "date_order",
            )
    # 24/01/31 is rare enough to need positive evidence, unlike 24-01-31.
    most = max(valid[name].sum() for name in DATE_ORDERS)
    if not any(re.match(r"\d\d-\d\d-\d\d\b", text) for text in texts) and most in (
        valid[o].sum() for o in DATE_ORDERS[:2]
    ):
        del options["ymd"]
    best, *others = sorted(
        (name for name in options if valid[name].sum() == most),
        key=lambda name: -_regularity(options[name][valid[name]]),
    )
    for other in others:
        differ = np.flatnonzero(options[best].view(np.int64) != options[other].view(np.int64))
        regularity, rival = (_regularity(options[name][valid[name]]) for name in (best, other))
        if len(differ) and regularity < max(CLEAR_MARGIN * rival, 0.5):
            raise OptionError(
                f"The order of day and month is unclear: {quote_some([texts[differ[0]]])} may be "
                f"{options[best][differ[0]]} or {options[other][differ[0]]}. "
                f"Name it: {name_option('date_order', best, other)}.",
                "date_order",
            )
    return options[best]


def _build_days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Dates from their fields, with NaT for those that do not exist. Two-digit years get their century."""
    valid = (month >= 1) & (month <= 12)
    if (short := valid & (year < 100)).any():
        # The years wrap around at 100, so the last is the one before the widest gap.
        seen = np.unique(year[short])
        horizon = date.today().year + YEARS_AHEAD
        last = horizon - (horizon - seen[np.diff(seen, append=seen[0] + 100).argmax()]) % 100
        year = np.where(short, last - (last - year) % 100, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    return np.where(valid & (days.astype("datetime64[M]") == months), days, np.datetime64("NaT", "D"))


def _regularity(days: np.ndarray) -> float:
    """The share of a regular calendar, in days or in months, that these days fill."""
    days = np.unique(days)
    months = np.unique(days.astype("datetime64[M]"))
    steps = [np.diff(times).astype(int) for times in (days, months) if len(times) == len(days) > 1]
    return max((step.min() / step.mean() for step in steps), default=1.0)


def _count_weeks(weeks: Sequence[tuple[int, int] | None], days: np.ndarray, notes: list[str]) -> np.ndarray:
    """Retail and health calendars put week 53 in other years than ISO does, so their weeks are counted on."""
    known = {week for week in weeks if week}
    first, last = min(known)[0], max(known)[0]
    starts = {first: date.fromisocalendar(first, 1, 1)}
    for year in range(first + 1, last + 1):
        starts[year] = starts[year - 1] + timedelta(weeks=52 + ((year - 1, 53) in known))
        if abs(starts[year] - date.fromisocalendar(year, 1, 1)) > timedelta(weeks=1):
            raise ValueError(
                f"The weeks up to {year} do not add up to whole years, as when week 53 is only the last days of "
                "December. Give each week's first day in their place."
            )
    notes.append(f"Week 53 is not where ISO has it, so the weeks were counted on from Monday {starts[first]}.")
    counted = {
        (year, number): starts[year] + timedelta(weeks=number - 1) for year, number in known if 1 <= number <= 53
    }
    return np.array([counted.get(week, day) if week else day for week, day in zip(weeks, days, strict=True)], "M8[D]")


def _round_drift(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Round the times that stray from the whole minute or second by varying amounts, as a spreadsheet's fill does."""
    for unit, tolerance in ("min", pd.Timedelta(seconds=1)), ("s", pd.Timedelta(seconds=0.1)):
        rounded = times.round(unit)
        drift = (times - rounded).dropna()
        if drift.nunique() > 1 and abs(drift).max() < tolerance and rounded.nunique() > 1:
            return rounded
    return times


def fiscal_to_calendar(labels: pd.Index, notes: list[str]) -> pd.Index:
    """Rewrite labels of a year and a month, in file order, with calendar years if theirs are fiscal.

    A year is fiscal if its months run on from December to January.
    """
    pairs = [_parse_year_and_month(label) for label in labels.tolist()]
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


def _parse_year_and_month(label: str) -> tuple[int, int]:
    if not (match := YEAR_AND_MONTH.fullmatch(fold(label))):
        return 0, 0
    return int(match[1]), int(match[2]) if match[2].isdecimal() else MONTHS.get(match[2], 0)
