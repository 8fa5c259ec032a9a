"""The regression's columns, their families, and how large the coefficients of each family are expected to be."""

import json
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints

PRIORS_FILE = Path(__file__).with_name("priors.json")


class Family(IntEnum):
    """Columns whose coefficients are taken to be about equally large. Each series learns how large."""

    LOADING = 0  # The share of its pool's pattern that a series shows, less 1.
    SLOPE = 1
    AFTER = 2  # A regressor's value on the row before.
    BEND = 3
    CATEGORY = 4
    EVENT = 5
    EVENT_EDGE = 6
    ANY_HOLIDAY = 7
    NEAR_ANY_HOLIDAY = 8
    HOLIDAY = 9
    NEAR_HOLIDAY = 10
    AROUND_HOLIDAY = 11
    YEAR = 12  # From here on they have no names: these are the calendar.
    SEASON = 13
    MONTH = 14
    WEEK = 15
    DATE = 16
    MONTH_DAY = 17
    NTH_WEEKDAY = 18
    LOCAL_HOUR = 19
    PROFILE = 20  # The short season. It is fitted so as not to pass for an effect, and then left to the method.


# The most that a coefficient's variance may reach. Waves would mimic a season with sharp edges, badly; and the peak of
# one holiday, seen once, would pass to all the others.
CEILINGS = np.full(len(Family), 100.0)
CEILINGS[[Family.YEAR, Family.SEASON, Family.NEAR_ANY_HOLIDAY]] = np.square([0.2, 0.2, 0.05])
# The variances to start from. Of columns that could tell the same story, these get the first chance.
FIRST_VARIANCES = np.zeros(len(Family))
FIRST_VARIANCES[[Family.MONTH, Family.DATE, Family.HOLIDAY]] = np.square([1.0, 0.2, 0.4])


class Column(NamedTuple):
    """Columns are kept in the order in which they sort."""

    family: int
    name: str
    days: float = 0.0  # How long it lasts at a time; 0 for one row.
    offset: int = 0  # From a holiday or an event.
    regressor: int = -1  # Its place among the regressors, if it comes from one.


class Entries(NamedTuple):
    """Where some columns are not 0. Each entry has a place in `columns`, a day or a row, and a value."""

    columns: list[Column]
    places: Ints
    times: Ints
    values: Floats

    @classmethod
    def of_ones(cls, columns: list[Column], places: Ints, times: Ints) -> "Entries":
        return cls(columns, places, times, np.ones(len(times)))


@cache
def prior_deviations() -> dict[str, list[float]]:
    """Standard deviations in logs, for data by the day, the week and the month. `training/priors.py` fits them.

    Beside the families: the `level`'s change from knot to knot, and the slope of a `flag`. Two are factors on the
    families' deviations: `of_pool` for a pool's total, and `within_pool` for a series' departure from that. Three
    more are for a first year, and `make_priors` explains them.
    """
    return json.loads(PRIORS_FILE.read_text())
