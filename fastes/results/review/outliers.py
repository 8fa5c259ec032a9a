"""The values that the method left out, each beside what its neighbours lead one to expect."""

import warnings
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.results.method import Places
from fastes.results.review.findings import Findings, dates_at, figures
from fastes.results.review.histories import Histories

NEIGHBOURS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])  # In weeks for daily data, and else in steps.
DEVIATIONS = 5  # An old outlier that is nearer than this may well be noise.


@dataclass(frozen=True)
class Outliers:
    series: Ints
    steps: Ints
    values: Floats
    expected: Floats

    @classmethod
    def of(cls, places: Places, histories: Histories) -> "Outliers":
        (series, steps), panel = places, histories.panel
        rows, lags = histories.begins[series] + steps, histories.cycles["week"][series, None] * NEIGHBOURS
        others = rows[:, None] + lags
        usable = (histories.begins[series, None] <= others) & (others < histories.ends[series, None])
        others = np.where(usable, others, rows[:, None])
        values = histories.values[others]
        if len(multipliers := histories.multipliers):
            usable &= multipliers[others] > 0
            values *= multipliers[rows, None] / np.where(usable, multipliers[others], 1)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # Some have no neighbours.
            expected = np.nanmedian(np.where(usable & ~np.isin(others, rows), values, np.nan), axis=1)
        expected += panel.values[rows] - histories.values[rows]
        return cls(series, steps, panel.values[rows], expected).only(np.isfinite(expected))

    def only(self, kept: Mask) -> "Outliers":
        return Outliers(self.series[kept], self.steps[kept], self.values[kept], self.expected[kept])

    def without_spikes(self, histories: Histories) -> Histories:
        """A high value would pass for noise, and hide all else. A low one may be a stock-out, so it stays."""
        if not len(spikes := (histories.begins[self.series] + self.steps)[self.values > self.expected]):
            return histories
        values = histories.values.copy()
        values[spikes] = np.nan
        return replace(histories, values=values)

    def findings(self, histories: Histories, deviations: Floats, horizon: int) -> Findings:
        """At stake is what they would add or take over the horizon, if they came again as soon."""
        ages = histories.lengths[self.series] - self.steps
        is_far = np.abs(self.values - self.expected) > DEVIATIONS * deviations[self.series]
        is_fresh = ages <= np.maximum(histories.cycles["week"][self.series], 3)
        shown = np.isin(self.series, self.series[is_far | is_fresh])
        own, ages = self.only(shown), ages[shown]
        series, firsts = np.unique(own.series, return_index=True)
        stakes = np.abs(own.values - own.expected) * horizon / ages[firsts].repeat(np.diff(firsts, append=len(ages)))
        dates, expected = dates_at(histories.panel, own.series, own.steps), figures(own.expected)
        items = [f"{value} for {date}" for value, date in zip(figures(own.values), dates, strict=True)]
        details = [
            f"The forecast leaves out {listed(items[a:b])} as {'an outlier' if b - a == 1 else 'outliers'}, "
            f"where about {listed(list(dict.fromkeys(expected[a:b])))} would be usual"
            for a, b in pairwise([*firsts.tolist(), len(items)])
        ]
        return Findings("outlier", series, np.bincount(own.series, stakes)[series], details)


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
