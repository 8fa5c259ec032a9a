"""The memory in which the terms of one series are fitted."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Records
from fastes.jit.lanes import WIDTH

TINY = 1e-300  # Keeps a division by nothing finite.

PLACE = np.dtype(  # A sparse term in one series.
    [
        ("first", "i8"),  # It applies from `first` to `last` of the design's rows, less `origin`.
        ("last", "i8"),
        ("origin", "i8"),
        ("run", "f8"),  # The mean length of its runs of neighbouring rows.
        ("prior", "f8"),  # Multipliers, so that the rounds need no logarithms: the prior's,
        ("factor", "f8"),  # and the present one over that.
    ]
)
# The variance of a family's sizes, and the weighted sum of its terms' evidence for the next.
SPREAD = np.dtype([("variance", "f8"), ("excess", "f8"), ("weight", "f8")])


class Workspace(NamedTuple):
    """A value for each row, unless noted. Rows are padded to whole vectors with rows that have no exposure."""

    y: Floats
    exposure: Floats  # 0 on rows that tell nothing, else 1 or the size of a pool, times the terms so far.
    profile: Floats  # Repeated over the rows.
    level: Floats
    mean: Floats
    scratch: Floats
    x: Floats  # By column: the numbers,
    changes: Floats  # and their departures from their own level.
    phase_seen: Floats  # By phase of the profile.
    phase_expected: Floats
    system: Floats  # The numbers' equations, with the right side as one more column.
    moves: Floats  # By column.
    discounts: Floats
    places: Records  # By sparse term.
    spreads: Records  # By family.


class Noise(NamedTuple):
    dispersion: float  # The variance of a value over its mean.
    busy_dispersion: float  # The same where the volume is, if that is more. A long quiet time does not dilute it.
    correlation: float  # Of neighbouring errors.
    quiet: float  # A row whose mean is below this, as on a day that is usually closed, cannot tell a multiplier.


def make_workspace(length: int, period: int, columns: int, terms: int, families: int) -> Workspace:
    by_row, by_column = np.zeros((6, length + WIDTH)), np.zeros((2, columns, length + WIDTH))
    return Workspace._make(
        [
            *by_row,
            *by_column,
            *np.zeros((2, period)),
            np.zeros((columns, columns + 1)),
            *np.zeros((2, columns)),
            np.zeros(terms, PLACE),
            np.zeros(families, SPREAD),
        ]
    )
