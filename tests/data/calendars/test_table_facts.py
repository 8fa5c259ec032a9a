"""A table that is read in parts, with its facts, gives each series what the whole table gives it."""

import pickle
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_calendars import CALENDARS, DAYS, long, mistyped, numbered

from fastes.base.parts import InMemory, Parts
from fastes.data.reading import Reading, check_columns, find_facts, read_panel
from fastes.data.rows import Names

GAPS = [None, "zero", "missing"]
WEEKDAYS, MONTHS = pd.bdate_range("2020", periods=90), pd.date_range("2020", periods=40, freq="MS")
SIX_DAYS, QUARTERS = DAYS[DAYS.day_of_week < 6], pd.period_range("2020", periods=12, freq="Q")


@dataclass
class Lazy(Parts):
    """As on a cluster: each pass starts from the tables, and all that travels is pickled."""

    tables: list
    steps: tuple = ()
    passes: list = field(default_factory=list)

    def map(self, function, *arguments):
        return Lazy(self.tables, (*self.steps, (function, arguments)), self.passes)

    def gather(self, function, *arguments):
        self.passes.append(function.__name__)
        items = self.tables
        for step, given_arguments in pickle.loads(pickle.dumps([*self.steps, (function, arguments)])):
            items = [step(item, *given_arguments) for item in items]
        return pickle.loads(pickle.dumps(items))


def cut(table, numbers=None):
    """Series `i` goes to the part `numbers[i]`. By default each has its own, and the last comes first."""
    codes, ids = pd.factorize(table.unique_id, sort=True)
    numbers = -np.arange(len(ids)) if numbers is None else np.resize(numbers, len(ids))
    return [part for _, part in table.groupby(numbers[codes])]


def describe(panel):
    """By id, all that a verb can see of each series."""
    described, reasons, calendar = {}, panel.failures.reasons(), panel.calendar
    for series, name in enumerate(panel.ids.unique_id):
        values = panel.slice(series, series + 1)[0]
        dates = calendar[series : series + 1].dates(np.array([0]), np.array([len(values) + 9]))
        steps = calendar.periods()[series], calendar.long_periods()[series], calendar.seconds()[series]
        coming = {key: column[series].tobytes() for key, column in panel.future(3).covariates.items()}
        history = pd.Index(dates).astype("int64").to_numpy().tobytes(), values.tobytes()
        described[name] = reasons[series], steps, panel.absent[series], history, coming
    return described


def check(table, gaps, numbers=None, **columns):
    """Returns the passes that it took."""
    reading, parts = Reading(Names(), gaps, **columns), Lazy(cut(table, numbers))
    facts = pickle.loads(pickle.dumps(find_facts(parts, reading, has_future=False)))
    whole, found = read_panel(table, reading), {}
    for part in parts.tables:
        found |= describe(read_panel(part, reading, facts=facts))
    if whole.failures.ok.any():
        assert found == describe(whole)
    else:  # Then no result has dates.
        assert [found[name][0] for name in whole.ids.unique_id] == list(whole.failures.reasons())
    return parts.passes


def random_table(seed):
    """Stretches of one calendar, some of them short, sparse, mistyped or unusable; and now and then of another."""
    random = np.random.default_rng(seed)
    calendars = [dates for dates, _, _ in CALENDARS.values()]
    calendars += [DAYS, WEEKDAYS, MONTHS, pd.date_range("2020", periods=150, freq="W")] * 3
    calendars += [pd.Index(np.arange(1950, 2020)), pd.Index(np.arange(0, 600, 3)), QUARTERS] * 2
    usual = calendars[random.integers(len(calendars))]
    alike = [each for each in calendars if each.dtype == usual.dtype and is_near(each[0], usual[0])]
    is_tidy, tables = random.random() < 0.2, []
    for name in range(random.integers(1, 8)):
        dates = (alike[random.integers(len(alike))] if random.random() < 0.12 else usual)[:200]
        count = random.choice([1, 2, 3, 6, 13, 40, 200, 200])
        dates = [dates[:count], dates[-count:], dates[random.integers(len(dates)) :][:count]][random.integers(3)]
        if not is_tidy:
            dates = spoil(dates, random)
        y = random.poisson(9, len(dates)).astype(float)
        y[: random.choice([0, 0, 0, 0, 1, 3])] = np.nan
        y[len(y) - random.choice([0, 0, 1, 2]) :] = random.choice([np.nan, np.nan, np.nan, np.inf])
        kinds = random.integers(2, size=len(y)) * (random.random() < 0.1)
        tables.append(pd.DataFrame({"unique_id": name, "ds": dates, "y": y, "price": y[::-1], "kind": kinds}))
    table = pd.concat(tables, ignore_index=True)
    if random.random() < 0.3:
        table["unique_id"] = pd.Categorical(table.unique_id, random.permutation(8))
    return table


def is_near(time, other):
    """Plain numbers that lie far apart would make a log of millions of rows."""
    return not isinstance(time, np.integer) or abs(time - other) < 5000


def spoil(dates, random):
    kept = random.random(len(dates)) < random.choice([1, 1, 1, 0.97, 0.5, 0.1])
    dates, fault = dates[kept] if kept.any() else dates, random.integers(16)
    if fault < 3 and dates.dtype.kind == "M":
        days = int(random.choice([-7300, -700, 50, 300, 800, 3650]))
        return dates.append(dates[-random.integers(1, 3) :] + pd.Timedelta(days=days))
    if fault < 3 and dates.dtype.kind == "i":
        return dates.append(dates[-1:] + random.choice([-900, 13, 60, 2000]))
    if fault == 3:
        return dates.append(dates[-1:])
    return dates.insert(0, pd.NaT) if fault == 4 and dates.dtype.kind == "M" else dates


@given(st.integers(0, 2**32), st.sampled_from(GAPS), st.lists(st.integers(0, 6), min_size=2), st.booleans())
def test_any_cut_of_any_table(seed, gaps, numbers, has_columns):
    columns = {"covariates": ("price",), "groups": ("kind",), "horizon": 3} if has_columns else {}
    check(random_table(seed), gaps, numbers, **columns)


@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize("name", CALENDARS)
def test_short_and_sparse_series_on_each_calendar(name, gaps):
    dates = CALENDARS[name][0][:80]
    check(long(a=dates[-1:], b=dates, c=dates[-2:], d=dates[[2, 3, 30, 41, -1]], e=dates[50:], f=dates[[4, 4]]), gaps)


FISCAL = [CALENDARS[name][0].as_unit(DAYS.unit) for name in ("4-4-5", "retail years", "1st and 15th", "15th and last")]
AWKWARD = {
    "one row takes the table's step": long(a=MONTHS[-1:], b=MONTHS, c=MONTHS[3:]),
    "a short series takes the weekdays": long(a=WEEKDAYS[-3:], b=WEEKDAYS, c=WEEKDAYS[:4]),
    "a sparse series takes the timetable": long(a=SIX_DAYS[[2, 3, 30, 41]], b=SIX_DAYS, c=SIX_DAYS[-2:]),
    "only the table shows the timetable": long(**{f"s{k}": SIX_DAYS[5 * k : 5 * k + 8] for k in range(8)}),
    "a log runs to the table's end": long(a=DAYS[:50:7], b=DAYS[:60], c=DAYS[[1, 5, 6, 89]], d=DAYS[:1]),
    "numbers stand for months": long(a=[202301, 202302, 202303], b=MONTHS.year * 100 + MONTHS.month),
    "a part has only invalid numbers": long(a=[7], b=numbered(100, 12), c=[201913]),
    "a mistyped year": long(a=[*DAYS[:30], pd.Timestamp("2204-01-31")], b=DAYS, c=DAYS[5:]),
    "a mistyped year among numbers": long(a=[2109], b=range(1990, 2020), c=range(1995, 2020)),
    "a date one year late": long(a=DAYS, b=mistyped("2021-09-01").as_unit(DAYS.unit)),
    "a longer neighbour": long(a=pd.date_range("2000", "2021", unit="s"), b=mistyped("2002-01-10")),
    "a long break": long(a=pd.date_range("2013", periods=60), b=DAYS, c=DAYS[-1:]),
    "steps differ": long(a=MONTHS, b=DAYS, c=WEEKDAYS),
    "several accounting calendars": long(**{f"s{k}": FISCAL[k % 4][k : 30 - k] for k in range(12)}),
    "the periods state their step": long(a=QUARTERS[:1], b=QUARTERS[:1]),
    "the first series of periods is short": long(a=QUARTERS[-2:], b=QUARTERS),
}


@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize("name", AWKWARD)
def test_calendars_that_depend_on_the_whole_table(name, gaps):
    check(AWKWARD[name], gaps)


def test_each_series_of_periods_keeps_its_own_dates():
    table = AWKWARD["the first series of periods is short"]
    assert list(read_panel(table, Reading(Names())).dated({}).ds) == list(table.ds)


@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize("dates", [DAYS, WEEKDAYS, MONTHS, QUARTERS, range(50), range(1990, 2020)])
@pytest.mark.parametrize("shortest", [1, 6])
def test_an_ordinary_table_is_read_once(dates, gaps, shortest):
    assert len(check(long(a=dates, b=dates[2:-3], c=dates[-shortest:]), gaps)) == 1


@pytest.mark.parametrize("gaps", GAPS)
def test_numbers_that_stand_for_dates_are_counted_first(gaps):
    assert len(check(long(a=numbered(100, 12), b=numbered(100, 12)[5:]), gaps)) == 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dates", [DAYS, MONTHS])
def test_a_sales_log_is_read_at_most_three_times(dates, seed):
    random = np.random.default_rng(seed)
    sold = {f"s{k}": dates[random.random(len(dates)) < random.random() ** 3] for k in range(40)}
    assert len(check(long(**sold), "zero", range(4))) <= 3


def test_parts_in_memory_have_the_same_facts():
    parts, reading = cut(AWKWARD["a mistyped year"]), Reading(Names(), "zero")
    assert find_facts(InMemory(parts), reading, False) == find_facts(Lazy(parts), reading, False)


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        (Reading(Names("store")), "no column 'store'"),
        (Reading(Names(target="sales")), "no column 'sales'"),
        (Reading(Names(), covariates=("rain",)), "no column 'rain'"),
        (Reading(Names(), groups=("y",)), "holds the values"),
    ],
)
def test_columns_are_checked_without_rows(reading, message):
    empty = long(a=DAYS)[:0]
    check_columns(empty, Reading(Names()))
    with pytest.raises(ValueError, match=message):
        check_columns(empty, reading)
