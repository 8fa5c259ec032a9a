"""A verb on a Dask DataFrame gives what it gives on the same rows in memory."""

from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.dataframe.utils import clear_known_categories
from demand import REGRESSORS, hold_out
from parts import assert_same, by_series, scattered, stores, with_failures

import fastes
from fastes.partitioned import pieces

pytestmark = pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")

STORES = stores()
HISTORY, PLAN = hold_out(STORES, 7)
EVENTS = pd.DataFrame(
    {"ds": pd.to_datetime(["2023-02-20", "2023-03-14", "2023-04-28"]), "event": "fair", "family": ["f0", None, "f0"]}
)
DRIVERS = {"regressors": REGRESSORS, "holidays": "country", "events": EVENTS, "exclude": "out"}
GRID = {"alpha": [0.1, 0.5], "beta": [0.05, 0.2], "gamma": [0.1, 0.3], "phi": 0.9, "top": 3}
TABLES = {
    fastes.forecast: ["table", "summary", "effects"],
    fastes.grid_search: ["leaderboard", "best"],
    fastes.backtest: ["table"],
}


def frame_of(parts, meta=None):
    meta = parts[0][:0] if meta is None else meta
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda number: parts[number], range(len(parts)), meta=meta, enforce_metadata=False)


def check(verb, table, cut=by_series, exact=True, **options):
    expected, found = verb(table, 7, **options), fastes.lazily(verb, frame_of(cut(table)), 7, **options)
    names = [name for name in TABLES[verb] if name != "effects" or "regressors" in options]
    for name, each in zip(names, dask.compute(*(getattr(found, name) for name in names)), strict=True):
        assert_same(each, expected if verb is fastes.backtest else getattr(expected, name), exact)


def long(**dates):
    tables = [pd.DataFrame({"unique_id": name, "ds": each}) for name, each in dates.items()]
    table = pd.concat(tables, ignore_index=True)
    return table.assign(y=np.random.default_rng(0).poisson(30, len(table)) * 1.0)


@pytest.mark.parametrize("cut", [by_series, scattered])
@pytest.mark.parametrize("verb", TABLES)
def test_each_verb(verb, cut):
    check(verb, STORES, cut)


@pytest.mark.parametrize("verb", TABLES)
def test_a_verb_returns_a_dask_dataframe(verb):
    found = verb(dd.from_pandas(STORES, npartitions=4), 7)
    assert isinstance(found, dd.DataFrame)
    assert found.npartitions > 1
    assert dict(found.dtypes) == dict(found.compute().dtypes)


@pytest.mark.parametrize("pool", [False, True, "family"])
@pytest.mark.parametrize("verb", TABLES)
def test_drivers_and_pools(verb, pool):
    table = STORES.assign(y=STORES.y.mask(STORES.ds >= PLAN.ds.min()))
    options = {fastes.grid_search: GRID, fastes.backtest: {"windows": 2}}.get(verb, {})
    check(verb, table, exact=pool is False, pool=pool, **DRIVERS, **options)


@pytest.mark.parametrize("verb", TABLES)
def test_pools_that_are_larger_than_a_part(verb, monkeypatch):
    monkeypatch.setattr(pieces, "OVERSIZE", 0.5)
    check(verb, STORES, exact=False, pool="family", **GRID if verb is fastes.grid_search else {})


@pytest.mark.parametrize("options", [{"metric": "wape"}, {"metric": "mase"}, {"refine": 1}])
def test_one_ranking_for_all_parts(options):
    table = STORES[(STORES.unique_id < "007") | (STORES.ds > "2023-04-12")]  # The last part has no room for a season.
    check(fastes.grid_search, table, exact=False, pool=True, **GRID, **options)


def test_a_backtest_s_methods_have_their_own_drivers():
    methods = {
        "plain": "blend",
        "priced": {"method": "ses", "regressors": ["price", "display"]},
        "by family": {"pool": "family", "holidays": "country"},
        "by country": {"pool": "country"},
        "configured": partial(fastes.holt, damped=True),
    }
    check(fastes.backtest, STORES, exact=False, methods=methods, windows=2)


@pytest.mark.parametrize("as_given", [pd.DataFrame, lambda table: frame_of(scattered(table))])
def test_a_future_and_saved_sets(as_given):
    best = fastes.grid_search(HISTORY, 7, **GRID).best[2:]
    options = {"regressors": REGRESSORS, "future": PLAN, "params": best}
    given = options | {"future": as_given(PLAN), "params": as_given(best)}
    found = fastes.forecast(frame_of(by_series(HISTORY)), 7, **given).compute()
    assert_same(found, fastes.forecast(HISTORY, 7, **options).table)


DAYS, WEEKDAYS = pd.date_range("2024-01-01", periods=90), pd.bdate_range("2024-01-01", periods=90)
SIX_DAYS, MONTHS = DAYS[DAYS.day_of_week < 6], pd.date_range("2020", periods=40, freq="MS")
CALENDARS = {
    "one row takes the table's step": long(a=MONTHS[-1:], b=MONTHS, c=MONTHS[3:]),
    "a short series takes the weekdays": long(a=WEEKDAYS[-3:], b=WEEKDAYS, c=WEEKDAYS[:4]),
    "a sparse series takes the timetable": long(a=SIX_DAYS[[2, 3, 30, 41]], b=SIX_DAYS, c=SIX_DAYS[-2:]),
    "a log runs to the table's end": long(a=DAYS[:50:7], b=DAYS[:60], c=DAYS[[1, 5, 6, 89]], d=DAYS[:1]),
    "numbers spell months": long(a=[202301, 202302, 202303], b=MONTHS.year * 100 + MONTHS.month),
    "a mistyped year": long(a=[*DAYS[:30], pd.Timestamp("2204-01-31")], b=DAYS, c=DAYS[5:]),
    "steps differ": long(a=MONTHS, b=DAYS, c=WEEKDAYS),
}


@pytest.mark.parametrize("gaps", [None, "zero", "missing"])
@pytest.mark.parametrize("name", CALENDARS)
def test_calendars_that_depend_on_the_whole_table(name, gaps):
    check(fastes.forecast, CALENDARS[name], partial(by_series, each=1), gaps=gaps)


@pytest.mark.parametrize("pool", [False, True, "family"])
@pytest.mark.parametrize("verb", TABLES)
def test_failed_series_and_a_part_that_has_no_other(verb, pool):
    check(verb, with_failures(STORES), exact=pool is False, pool=pool, **GRID if verb is fastes.grid_search else {})


def test_a_series_that_a_window_leaves_out_has_no_say_in_its_pool():
    table = long(a=MONTHS[8:], b=MONTHS[:2])
    check(fastes.backtest, table, partial(by_series, each=1), exact=False, pool=True)
    assert_same(fastes.backtest(table, 7, pool=True), fastes.backtest(table[table.unique_id == "a"], 7, pool=True))


@pytest.mark.parametrize("verb", TABLES)
def test_failures_are_listed_and_warned_of(verb):
    result = fastes.lazily(verb, frame_of(by_series(with_failures(STORES))), 7)
    assert sorted(result.failures.compute().unique_id) == ["000", "001", "002"]
    with pytest.warns(fastes.SeriesWarning, match="twice"):
        result.table.compute()


@pytest.mark.parametrize("verb", TABLES)
def test_it_is_an_error_if_every_series_fails(verb):
    with pytest.raises(ValueError, match="9 of 9 series failed"):
        verb(frame_of(by_series(with_failures(STORES, 9))), 7)


@pytest.mark.parametrize("cut", [by_series, scattered])
@pytest.mark.parametrize(
    "ids",
    [
        {"unique_id": STORES.unique_id.replace({"001": "7", "002": "7.0", "003": "", "004": "Łódź"})},
        {"unique_id": STORES.unique_id.astype("category")},
        {"unique_id": STORES.unique_id.astype("int16")},
        {"unique_id": STORES.unique_id.astype(int) // 3, "family": STORES.family.astype("category")},
    ],
)
def test_awkward_ids(ids, cut):
    check(fastes.forecast, STORES.assign(**ids), cut, id_col=list(ids))


def test_parts_with_their_own_categories():
    parts = [part.astype({"unique_id": "category"}) for part in scattered(STORES[STORES.ds > "2023-04-15"], 20)]
    meta = clear_known_categories(parts[0][:0])
    found = fastes.forecast(frame_of(parts, meta), 7)
    assert_same(found.compute(), fastes.forecast(pd.concat(parts), 7).table)


def test_empty_parts_and_ids_in_the_index():
    check(fastes.forecast, STORES, lambda table: [table[:0], *by_series(table), table[:0]])
    found = fastes.forecast(dd.from_pandas(STORES.set_index("unique_id"), npartitions=3), 7)
    assert_same(found.compute(), fastes.forecast(STORES, 7).table)
    with pytest.raises(ValueError, match="empty"):
        fastes.forecast(frame_of([STORES[:0]] * 2), 7)


def test_totals_of_each_series():
    found = fastes.lazily(fastes.forecast, frame_of(scattered(STORES)), 7)
    assert_same(found.total(every="week").compute(), fastes.forecast(STORES, 7).total(every="week"))
    with pytest.raises(ValueError, match="different parts"):
        found.total(by="family")


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (fastes.forecast, {"hierarchy": "family"}, "hierarchy adds up series that lie in different parts"),
        (fastes.backtest, {"hierarchy": "family"}, "hierarchy adds up series that lie in different parts"),
        (fastes.forecast, {"id_col": "store"}, "no column 'store'"),
        (fastes.forecast, {"regressors": "rain"}, "no column 'rain'"),
        (fastes.grid_search, {"metric": "best"}, "metric"),
    ],
)
def test_refusals_come_before_any_row_is_read(verb, options, message):
    def unreadable(_):
        raise AssertionError

    with pytest.raises(ValueError, match=message):
        verb(dd.from_map(unreadable, range(3), meta=STORES[:0]), 7, **options)


@pytest.mark.parametrize("verb", [fastes.forecast, fastes.backtest])
@pytest.mark.parametrize("pool", [False, True])
def test_lifecycles_and_sold_out_rows(verb, pool):
    """Each new item lies in another part than its like, or in none."""
    ids = {"unique_id": ["000", "007", "new", "orphan"], "like": [None, "000", "008", "unknown"]}
    lifecycle = pd.DataFrame(ids | {"end": [STORES.ds.max() + pd.Timedelta(days=3), None, None, None]})
    check(verb, STORES, exact=not pool, pool=pool, censored="out", lifecycle=lifecycle)
