"""The rows about the anomalies that the method left out."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.display import pluralise
from fastes.data.panel import Panel
from fastes.results.anomalies import Anomalies
from fastes.results.review.findings import LEAST_COUNT, Findings, dates_at, figure, figures
from fastes.results.review.histories import COUNT_SHORTFALL, Histories

LEAST_SHARE = 0.3  # A departure is trivial under this share of the usual.
LIKELY = 0.8  # The certainty from which a fresh outlier is listed.
SPIKE = 3  # Times the usual.
MANY = 10  # So many series with an outlier on one date get one row, if they are a third of the table.


@dataclass(frozen=True)
class Outliers:
    series: Ints
    steps: Ints
    values: Floats
    expected: Floats
    certainties: Floats

    @classmethod
    def of(cls, anomalies: Anomalies, histories: Histories) -> "Outliers":
        """In the data's own units, and without those that are trivial there, or chance in a count."""
        (series, steps, departures, certainties), panel = anomalies, histories.panel
        rows = histories.begins[series] + steps
        departures = departures * (histories.multipliers[rows] if len(histories.multipliers) else 1)
        expected = panel.values[rows] - departures
        chance = np.maximum(LEAST_COUNT, 2 * COUNT_SHORTFALL * np.sqrt(np.abs(expected + departures / 2)))
        least = np.maximum(LEAST_SHARE * np.abs(expected), chance * panel.whole_numbers()[series])
        return cls(series, steps, panel.values[rows], expected, certainties).only(np.abs(departures) >= least)

    def only(self, kept: Mask) -> "Outliers":
        return Outliers(*(column[kept] for column in vars(self).values()))

    def without_spikes(self, histories: Histories) -> Histories:
        """A high value would pass for noise, and hide all else. A low one may be a stock-out, so it stays."""
        is_spike = (self.values > SPIKE * self.expected) & (self.expected != 0)  # A lone sale is a sign of life.
        if not len(spikes := (histories.begins[self.series] + self.steps)[is_spike]):
            return histories
        values = histories.values.copy()
        values[spikes] = np.nan
        return replace(histories, values=values)

    def findings(self, histories: Histories, horizon: int) -> list[Findings]:
        """At stake is what they would add or take over the horizon, if they came again as soon."""
        ages, panel = histories.lengths[self.series] - self.steps, histories.panel
        is_certain = self.certainties == 1  # An old one that is not may well be noise.
        is_fresh = (ages <= np.maximum(histories.cycles["week"][self.series], 3)) & (self.certainties > LIKELY)
        shown, found = np.isin(self.series, self.series[is_certain | is_fresh]), []
        dated = ages * histories.cycles["is_current"][self.series]  # Equal ages are then equal dates.
        for age in np.flatnonzero(np.bincount(dated, minlength=1)[1:] >= max(MANY, len(panel) / 3)) + 1:
            shared = self.only(dated == age)
            detail = (
                f"The forecasts of {pluralise(len(shared.series), 'series')} leave out "
                f"{dates_at(panel, shared.series[:1], shared.steps[:1])[0]} as an outlier: they add up to "
                f"{figure(shared.values.sum())} then, where about {figure(shared.expected.sum())} would be usual"
            )
            found.append(
                Findings.of_table("outlier", np.abs(shared.values - shared.expected).sum() * horizon / age, detail)
            )
            shown &= dated != age
        return [*found, self.only(shown)._by_series(panel, ages[shown], horizon)]

    def _by_series(self, panel: Panel, ages: Ints, horizon: int) -> Findings:
        series, firsts, counts = np.unique(self.series, return_index=True, return_counts=True)
        stakes = np.abs(self.values - self.expected) * horizon / ages[firsts].repeat(counts)
        dates, expected = dates_at(panel, self.series, self.steps), figures(self.expected)
        items = [f"{value} for {date}" for value, date in zip(figures(self.values), dates, strict=True)]
        details = [
            f"The forecast leaves out {listed(items[a:b])} as {'an outlier' if b - a == 1 else 'outliers'}, "
            f"where about {listed(list(dict.fromkeys(expected[a:b])))} would be usual"
            for a, b in pairwise([*firsts.tolist(), len(items)])
        ]
        return Findings("outlier", series, np.add.reduceat(stakes, firsts), details)


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
