"""What the effects' kernels are told about series and terms.

A series' expected value is its level, times its weekly profile, times exp(the sum of its terms), times the index of
its place in the year. The first terms are numbers, with a value on every row. The others are sparse: each lists the
rows on which it applies, on an axis that is either the series' own rows, or dates that many series share.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Records

SERIES = np.dtype(
    [
        ("begin", "i8"),  # Its rows.
        ("end", "i8"),
        ("row", "i8"),  # Where its first row lies among those of the whole panel.
        ("date", "i8"),  # And on the axis of dates.
        ("memory", "i8"),  # The last rows that are learned from.
        ("period", "i8"),  # Of the profile.
        ("span", "f8"),  # The steps over which the level is smoothed.
        ("year", "i8"),  # Its slots to a year, such as days or weeks; 0 to learn no year.
        ("month_days", "i8"),  # Whether it learns the days of the month.
        ("prior", "i8"),  # Its row of the priors.
        ("shift", "f8"),  # Added to a series around zero, so far that the multipliers act as sums.
        ("unit", "f8"),  # Of its effects in logs: 1, or less after a shift.
    ]
)
NUMBER = np.dtype(  # How a column of numbers enters one series.
    [
        ("in_logs", "?"),
        ("is_flag", "?"),
        ("usual", "f8"),  # The value that has no effect, after any logarithm, like the next three.
        ("scale", "f8"),  # A change of this size counts as 1. It is infinite for a column that is not used.
        ("lowest", "f8"),  # Values beyond these count as these.
        ("highest", "f8"),
        ("closed", "f8"),  # The value under which nothing sells, or NaN.
        ("before", "f8"),  # The value that stands in until one is known.
    ],
    align=True,
)
NO_COLUMN = -1
TERM = np.dtype(
    [
        ("first", "i8"),  # Its part of `rows`.
        ("last", "i8"),
        ("family", "i8"),
        ("column", "i8"),  # Of a category, whose column's terms lie together. Any other has NO_COLUMN.
        ("by_date", "?"),
    ],
    align=True,
)
# Terms of a family are taken to be about equally large. Its spread is their size in logs, before any evidence.
# The days of the month are for series that learn them, and one odd date must not sway them.
FAMILY = np.dtype([("spread", "f8"), ("of_month", "?")], align=True)


class Design(NamedTuple):
    series: Records
    numbers: Records  # By series and column.
    columns: Floats  # By column and row.
    terms: Records
    rows: Ints  # Rising within each term.
    slots: Ints  # By date: its slot of the year.


class Priors(NamedTuple):
    """A row for each pool, or just one. Sizes are in logs, by term."""

    sizes: Floats
    variances: Floats  # Among a pool's series; NaN where each series is to judge by its own evidence.
    years: Floats  # By slot.
    families: Records
    trust: float  # The share of a pattern seen once that is taken to return the next year.


class Estimates(NamedTuple):
    """A row for each series. Evidence is that of its own data alone."""

    sizes: Floats
    years: Floats
    evidence: Floats  # By term: the information times the size that the data alone suggest.
    information: Floats
    hessians: Floats  # The information about the numbers, which may move together.
    dispersions: Floats  # The variance of a value over its mean.
