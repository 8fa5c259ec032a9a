"""False alarms on steady panels, and hits on planted cases."""

from itertools import product

import numpy as np
import pytest
from planted import CALENDARS, PLANTS, STEADY, YEARS_LONG, exceptions_of, forecast_of, plant, steady

EACH = 20


@pytest.mark.parametrize(("kind", "calendar"), STEADY)
def test_a_steady_panel_has_next_to_no_rows(kind, calendar):
    table = exceptions_of(*steady(kind, calendar, 300))
    assert (table.flag != "outlier").sum() <= 6
    # By chance, 18 of the monthly series have at most two promotions. Nothing tells those from outliers.
    assert len(table) <= (18 if (kind, calendar) == ("promoted", "monthly") else 6)
    assert table.unique_id.notna().all()


@pytest.mark.parametrize(("kind", "calendar"), STEADY)
def test_a_steady_panel_has_next_to_no_changes_a_period_later(kind, calendar):
    dates, y = steady(kind, calendar, 200)
    table = exceptions_of(dates, y, previous=forecast_of(dates[:-1], y[:, :-1]))
    assert (table.flag == "change").sum() <= 6


@pytest.mark.parametrize(("kind", "calendar"), [*product(["noise", "seasonal"], YEARS_LONG), ("noise", "hourly")])
def test_a_planted_cause_gets_its_flag_and_no_other(kind, calendar):
    dates, y = steady(kind, calendar, 2 * EACH * len(PLANTS), seed=1)
    flags = [plant(what, y[EACH * k : EACH * (k + 1)], calendar) for k, what in enumerate(PLANTS)]
    table = exceptions_of(dates, y)
    for k, (what, flag) in enumerate(zip(PLANTS, flags, strict=True)):
        own = table.flag[table.unique_id // EACH == k]
        assert (own == flag).sum() >= (0.75 if flag == "step" else 1) * EACH, what
        assert (own != flag).sum() <= 1, what


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("kind", ["noise", "counts", "slow", "seasonal"])
def test_a_part_filled_extract_is_one_row(kind, calendar):
    dates, y = steady(kind, calendar, 500)
    y[:, -1] = np.random.default_rng(0).binomial(y[:, -1].astype(int), 0.5)
    table = exceptions_of(dates, y)
    assert table.flag.tolist().count("part-filled") == 1
    assert len(table) <= 6
    assert table.unique_id.isna()[0]
    assert f"The whole table looks part-filled for {dates[-1].date()}" in table.detail[0]


@pytest.mark.parametrize("calendar", YEARS_LONG)
def test_a_season_that_all_share_is_no_fault_of_the_extract_wherever_it_ends(calendar):
    dates, y = steady("noise", calendar, 20)
    y *= np.where(dates.month == 1, 0.5, 1) * np.where(dates.month == 8, 0, 1)
    for cut in range(0, int(CALENDARS[calendar][2]), {"monthly": 1, "weekly": 2, "daily": 11}[calendar]):
        table = exceptions_of(dates[: len(dates) - cut], y[:, : len(dates) - cut], method="naive")
        assert table.unique_id.notna().all(), (dates[-1 - cut], table.detail.tolist())
        assert len(table) <= 2, (dates[-1 - cut], table.detail.tolist())


@pytest.mark.parametrize("method", ["blend", "naive"])
def test_closed_days_are_no_stock_out(method):
    dates, y = steady("noise", "daily", 1)
    y[:, dates.day_of_week >= 4] = 0
    y[:, (dates.month == 12) & (dates.day >= 20)] = 0
    for end in range(720, 760, 3):
        table = exceptions_of(dates[:end], y[:, :end], method=method)
        assert set(table.flag) <= {"outlier"}, (dates[end - 1], table.detail.tolist())
