"""Work out which calendar each series' dates follow.

Evenly spaced dates follow a clock of `clocks`. Any other calendar is a pattern: see `uneven`.
"""

from collections import Counter
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask
from fastes.base.errors import option, verb
from fastes.data import whole
from fastes.data.calendar import Calendar, find_rules, read_clocks, spans_of
from fastes.data.clocks import DAY, LAST_WEEKDAY, PATTERN, WALL_TICK, WEEKDAY, Rules
from fastes.data.failures import Failures
from fastes.data.numbering import Numbering, find_numbering
from fastes.data.rows import Rows
from fastes.data.strays import fail_strays, find_strays
from fastes.data.times import Times, as_times
from fastes.data.uneven import adopt_patterns, find_patterns

FEW_ABSENT = 0.05  # Public holidays take about 4% of weekdays. More absent rows than this suggests a sales log.
ENOUGH_ROWS = 4  # Three equal steps are a series' own rhythm; fewer may be chance.


def infer_calendar(rows: Rows, gaps: str | None) -> tuple[Calendar, Ints]:
    """The calendar, and the steps that each series spans. Series whose dates follow no usable rule fail."""
    given, counts, failures = rows.times, rows.ends - rows.starts, rows.failures
    if given.freq is not None and counts[0] < ENOUGH_ROWS and (declared := _declared(given, counts)):
        return declared, counts
    numbering = find_numbering(given)
    dates, misspelt = spelt_dates(rows, numbering)
    times, rules = read_clocks(dates, rows.starts, rows.ends)
    steps = rules["step"]
    complete = times.even or (rules["last"] - rules["first"] == (counts - 1) * steps).all()
    sound = complete and counts.min() >= ENOUGH_ROWS and failures.ok.all() and not rows.repeats.any()
    is_whole = whole.current() is None
    alone = is_whole and len(counts) == 1
    if sound and is_whole and (alone or ((steps == steps[0]) & (rules["clock"] == rules["clock"][0])).all()):
        return Calendar(given.type, rules, (), numbering), counts
    strays = fail_mistyped_years(rows, dates)
    rows = replace(rows, times=times)
    if rows.repeats.any():
        _fail_repeats(rows, given)
    complete = not whole.anywhere("absent rows", not complete)
    found = [] if complete else find_patterns(times, rows.starts, rows.ends, rules, gaps, failures.ok)
    regular = (rules["shortest"] == rules["step"]) | (rules["step"] == 1) & (rules["clock"] < WALL_TICK)
    regular |= times.type.unit is None
    if not alone:
        regular[_adopt_commonest(rules, rows, regular & failures.ok, gaps)] = True
    rules["step"] = np.maximum(rules["step"], 1)
    patterns = () if complete else adopt_patterns(found, rules, rows, regular, gaps)
    calendar, spans = Calendar(given.type, rules, patterns, numbering), spans_of(rules)
    regular |= rules["clock"] == PATTERN
    regular &= spans <= 10_000 * counts  # So sparse a series is a list of events, and would not fit in memory.
    message = f"has dates with no regular step. Put it on a calendar with {verb('aggregate')}."
    failures.add(failures.among(~regular), message)
    if gaps is None:
        check_absent(failures, counts, spans)
    # A stray date says nothing of a series' future, and may be out of range. Its NaN rows borrow another's dates.
    astray = ~regular | (spans > 100 * counts)
    if times.unknown is not None:
        astray[rows.first_flagged(times.unknown)[0]] = True
    astray[misspelt] = astray[strays] = True
    astray &= ~failures.ok
    if lent := whole.ask("first calendar", lambda: _first_calendar(rows, calendar), _of_first, astray.any()):
        rule, pattern = lent
        rules[astray] = rule
        if pattern:
            rules["anchor"][astray], calendar = len(patterns), replace(calendar, patterns=(*patterns, pattern))
    else:
        rules[astray] = rules[0]
    return calendar, np.where(astray, spans_of(rules), spans)


def _first_calendar(rows: Rows, calendar: Calendar) -> tuple[Any, ...] | None:
    """The id of the first series that has not failed, its rule, and its pattern if it has one."""
    if not rows.failures.ok[series := rows.failures.ok.argmax()]:
        return None
    rule = calendar.rules[series]
    pattern = calendar.patterns[rule["anchor"]] if rule["clock"] == PATTERN else None
    return () if rows.ids is None else tuple(rows.ids.iloc[series]), rule.item(), pattern


def _of_first(shares: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return min(shares, key=itemgetter(0))[1:]


def _fail_repeats(rows: Rows, times: Times) -> None:
    again = np.append(times.utc[1:] == times.utc[:-1], False)
    again[rows.ends - 1] = False
    series, first = rows.first_flagged(again)
    advice = (
        f"Combine such rows with {verb('aggregate')}, or name the column that tells series apart ({option('id_col')})."
    )
    rows.failures.add(series, "has the date {date} twice. " + advice, date=times.text(first))


def spelt_dates(rows: Rows, numbering: Numbering | None) -> tuple[Times, Ints]:
    """The times, as dates if they are numbers that spell some; and the series that failed for a misspelt one."""
    if not numbering:
        return rows.times, np.empty(0, np.int64)
    misspelt, first = rows.first_flagged(~numbering.numbers.holds(rows.times.utc))
    message = "has the time {time}, which is no date, though the other numbers spell dates. Correct that row."
    rows.failures.add(misspelt, message, time=rows.times.text(first))
    return numbering.as_dates(rows.times), misspelt


def fail_mistyped_years(rows: Rows, dates: Times) -> Ints:
    """Returns the series that failed. `dates` are the rows' times, as `spelt_dates` gives them."""
    strays, places = find_strays(dates, rows.starts, rows.ends, np.flatnonzero(rows.failures.ok))
    fail_strays(rows.failures, strays, rows.times.text(places))
    return strays


def check_absent(failures: Failures, counts: Ints, spans: Ints) -> None:
    series = failures.among(counts <= (1 - FEW_ABSENT) * spans)
    message = (
        "has no row for {absent:,} of its {span:,} dates. "
        f"Pass {option('gaps', 'zero')} if an absent row means zero, as in a sales log, "
        f"or {option('gaps', 'missing')} if it is unknown. For dates with no regular step, use {verb('aggregate')}."
    )
    failures.add(series, message, absent=(spans - counts)[series], span=spans[series])


def _declared(times: Times, counts: Ints) -> Calendar | None:
    """A few dates do not show their step, but their index may state it. None if they do not follow it."""
    dates = (pd.period_range if times.type.period else pd.date_range)(
        times.type.restore(times.utc[:1].copy())[0], periods=12, freq=times.freq
    )
    dates = (dates.to_timestamp() if times.type.period else dates).as_unit(times.type.unit)
    stated = as_times(dates, None)
    if not np.array_equal(stated.utc[: counts[0]], times.utc[: counts[0]]):
        return None
    rules = find_rules(stated, np.array([0]), np.array([len(dates)]))
    return Calendar(times.type, np.repeat(rules, len(counts), axis=0))


def _adopt_commonest(rules: Rules, rows: Rows, voters: Mask, gaps: str | None) -> Ints:
    """Move short or sparse series to the table's usual step, if their dates lie on it. Returns those moved."""
    kinds, counts = rules["step"] * 8 + rules["clock"], rows.ends - rows.starts
    voters = voters & (rules["step"] > 0)
    winner = whole.ask("usual step", lambda: _votes(kinds[voters], counts[voters] - 1), _most_voted)
    if winner is None or (voters.all() and (kinds == winner).all()):
        return np.empty(0, np.int64)
    step, clock = divmod(winner, 8)
    filled = counts / spans_of(rules)
    # In a log, evenly spaced sales are a customer's habit. The same day of three months is no accident anywhere.
    rhythm = ((counts >= ENOUGH_ROWS) & (filled > 1 - FEW_ABSENT)) | ((counts >= 2 * ENOUGH_ROWS) & (filled > 0.5))
    monthly = (rules["clock"] <= LAST_WEEKDAY) & (clock > LAST_WEEKDAY) & (counts > 2) & (filled > 0.5)
    within_a_week = (clock == WEEKDAY) & (rules["clock"] == DAY) & (rules["step"] == 1)
    own = voters & (monthly | (rhythm & ~within_a_week & (gaps != "zero")))
    series = np.flatnonzero(~own & ((kinds != winner) | ~voters))
    offers = find_rules(rows.times, rows.starts[series], rows.ends[series], only=clock)
    fits = (offers["clock"] == clock) & (offers["step"] % step == 0)
    offers["step"] = step
    rules[series[fits]] = offers[fits]
    return series[fits]


def _votes(kinds: Ints, weights: Ints) -> Counter[int]:
    places, candidates = pd.factorize(kinds)
    return Counter(dict(zip(candidates.tolist(), np.bincount(places, weights).tolist(), strict=True)))


def _most_voted(shares: list[Counter[int]]) -> int | None:
    votes = sum(shares[1:], shares[0])
    return max(sorted(votes), key=votes.__getitem__, default=None)
