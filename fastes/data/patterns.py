"""Calendars whose dates are not evenly spaced, as the open slots of a cycle that repeats.

Opening hours repeat each week. Anything tied to the months repeats in 400 years, as the Gregorian calendar does.
`timetables` and `accounting` find such patterns among dates, and `numbering` among whole numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Ints, Mask
from fastes.data.times import Times

CYCLE_YEARS, CYCLE_DAYS = 400, 146_097


@dataclass(frozen=True, eq=False)
class Pattern:
    """Open at the ticks `(slot + k * cycle) * unit + shift`, for every whole k. Position 0 is the first slot."""

    slots: Ints  # Rising, and less than a cycle from first to last.
    cycle: int
    unit: int = 1
    shift: int = 0
    period: int = 1
    long_period: int = 0
    on_wall: bool = True  # Whether the ticks are the local clock's, or else UTC.

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for equal patterns."""
        return self.slots.tobytes(), self.cycle, self.unit, self.shift, self.period, self.long_period, self.on_wall

    @classmethod
    def from_key(cls, key: tuple[Any, ...]) -> "Pattern":
        return cls(np.frombuffer(key[0], np.int64), *key[1:])

    def positions(self, ticks: Ints) -> Ints:
        """The last open slot at or before each tick."""
        cycles, within = np.divmod((ticks - self.shift) // self.unit - self.slots[0], self.cycle)
        return cycles * len(self.slots) + np.searchsorted(self.slots, within + self.slots[0], side="right") - 1

    def ticks(self, positions: Ints) -> Ints:
        cycles, slot = np.divmod(positions, len(self.slots))
        return (self.slots[slot] + cycles * self.cycle) * self.unit + self.shift

    def holds(self, ticks: Ints) -> Mask:
        return self.ticks(self.positions(ticks)) == ticks

    def reading(self, times: Times) -> Ints:
        return times.wall if self.on_wall else times.utc


def groups(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, and the places that have it."""
    order = np.argsort(keys, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ():
        yield int(keys[places[0]]), places


def month_starts(months: Ints) -> Ints:
    """The first day of each month, both counted from 1970."""
    return months.astype("M8[M]").astype("M8[D]").view(np.int64)


def months_of(days: Ints) -> Ints:
    return days.astype("M8[D]").astype("M8[M]").view(np.int64)
