"""The recent one-step errors of a panel's series, side by side by date. They show which series err together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastes.base.arrays import Floats
from fastes.data.panel import Panel
from fastes.data.runs import copy_runs
from fastes.data.summing import Timeline
from fastes.results.method import Fitted

MOST_DATES = 200
LONGEST_RUN = 8  # Steps. Added up over so many, a shared drift stands out of each series' own noise.


@dataclass(frozen=True)
class RecentErrors:
    errors: Floats  # By series and date, in units of `unit`. Zero where a series has none.
    sizes: Floats  # Each series' root mean square.
    unit: float

    @classmethod
    def of(cls, panel: Panel, fitted: Fitted, unit: float) -> "RecentErrors":
        timeline, errors = Timeline.of(panel), panel.values - _predictions(panel, fitted)
        dates = min(len(timeline), MOST_DATES)
        counts = (timeline.ends - np.maximum(timeline.firsts, len(timeline) - dates)).clip(0)
        places = np.arange(1, len(panel) + 1) * dates - timeline.lags - counts
        laid = np.full((len(panel), dates), np.nan)
        copy_runs(errors, panel.offsets[1:] - counts, counts, places * (counts > 0), target=laid.ravel())
        unknown = ~np.isfinite(laid)
        laid[unknown] = 0
        laid /= unit
        return cls(laid, norms(laid) / np.sqrt(np.maximum(dates - unknown.sum(axis=1), 1)), unit)

    def within(self, limits: Floats) -> "RecentErrors":
        """With each series' errors cut off at its row of `limits`. NaN is no limit."""
        errors = np.fmin(self.errors, limits)
        return replace(self, errors=np.fmax(errors, -limits, out=errors))

    @property
    def run(self) -> int:
        """The steps in each of `lasting`: fewer for a short history, so that there are several."""
        return 2 * int(np.clip(self.errors.shape[1] // 8, 1, LONGEST_RUN // 2))

    @cached_property
    def lasting(self) -> Floats:
        """The errors added up over runs of dates, which overlap by half."""
        dates, half = self.errors.shape[1], self.run // 2
        halves = np.add.reduceat(self.errors, np.arange(dates % half, dates, half), axis=1)
        return halves[:, 1:] + halves[:, :-1]


def unit_of(values: Floats) -> float:
    """A power of two in which no square of these, or of their errors, overflows or vanishes."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return float(np.ldexp(0.5, np.frexp(largest)[1]))


def norms(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _predictions(panel: Panel, fitted: Fitted) -> Floats:
    """For a method that has none, each value's predecessor."""
    predictions = fitted.one_step(panel.failures.ok)
    if np.isnan(predictions).all():
        predictions = np.roll(panel.values, 1)
        predictions[panel.offsets[:-1][panel.lengths > 0]] = np.nan
    return predictions
