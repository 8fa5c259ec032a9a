"""How each regressor enters each series: as a flag, an elasticity, a plain number or a category."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.data.panel import Panel
from fastes.effects.batches import ENCODING
from fastes.effects.outliers import without_outliers
from fastes.effects.survey import CLOSED_SALES, SURVEY, count_categories, find_medians, find_yearly, survey_column

LOG_RANGE = 50.0  # With a wider ratio of median to lowest, a logarithm would make too much of the values near 0.
MOSTLY_ON = 4.0  # A flag that is 1 so many times as often as 0 has no effect at 1.
REACH = 3.0  # Scales. A plan beyond the past range levels off at so many outside it.
FADE = 0.8  # A step, of a regressor's last departure from its usual value for the season, once it is unknown.


class Plan(NamedTuple):
    """A continuous regressor's coming values, by series and step."""

    standardised: Floats
    before: Floats  # By series: the same for its last row.
    excess: Floats  # How far outside the past range it lies, in scales.
    off_schedule: Floats  # How far it lies from last year's value, in scales, if all past years were alike.


@dataclass(frozen=True)
class Continuous:
    """A regressor that holds numbers. In a series where those are all 0 or 1, it is a flag."""

    place: int  # Among the regressors.
    past: Floats  # Beside the panel's values, without outliers.
    seen: Records  # A `SURVEY` for each series,
    encodings: Records  # and an `ENCODING`.
    outlier_counts: Ints  # By series.

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, place: int, column: Floats, panel: Panel) -> "Continuous":
        values, seen = panel.values, survey(panel.values, column, panel.offsets)
        closes_at_zero = ~_are_flags(seen) & means_closed(*sales_by_state(seen)[0])  # Such as a price, out of stock.
        if closes_at_zero.any():
            values = np.where((column == 0) & closes_at_zero.repeat(panel.lengths), np.nan, values)
            seen = survey(values, column, panel.offsets)
        column, outlier_counts = without_outliers(values, column, panel.offsets, seen)
        if outlier_counts.any():
            seen = survey(values, column, panel.offsets)
        medians, encodings = np.empty(len(panel)), np.zeros(len(panel), ENCODING)
        find_medians(values, column, panel.offsets, seen, medians=medians, bins=np.empty((256, 2)))

        is_flag, varies = _are_flags(seen), seen["highest"] > seen["lowest"]
        in_logs = ~is_flag & (seen["lowest"] > 0) & (medians < LOG_RANGE * seen["lowest"])
        deviations = np.sqrt(seen["variance"])
        scales = np.where(in_logs, np.where(varies, deviations / seen["mean"] + 0.02, 0.2), deviations)
        scales = np.where(is_flag | ~(scales > 0), 1, scales)
        usual, lowest, highest = (np.where(in_logs, np.log(x), x) for x in (medians, seen["lowest"], seen["highest"]))
        encodings["in_logs"], encodings["is_flag"], encodings["scale"] = in_logs, is_flag, scales
        encodings["usual"] = np.where(is_flag, seen["ones"] > MOSTLY_ON * seen["zeros"], np.nan_to_num(usual))
        encodings["lowest"], encodings["highest"] = np.where(is_flag, 0, lowest), np.where(is_flag, 1, highest)
        encodings["before"], encodings["closed"] = np.nan_to_num(seen["first"]), np.where(closes_at_zero, 0, np.nan)
        regressor = cls(place, column, seen, encodings, outlier_counts)
        for state, (sales, missed) in enumerate(sales_by_state(seen)):
            regressor.close(state, means_closed(sales, missed))
        return regressor

    @property
    def has_slope(self) -> Mask:
        """A flag that closes a series has no other effect on it."""
        return ~self.encodings["is_flag"] | np.isnan(self.encodings["closed"])

    def close(self, state: int, chosen: Mask) -> None:
        """For these series, nothing sells while the flag has this value."""
        chosen = chosen & self.encodings["is_flag"]
        self.encodings["closed"][chosen] = state
        for field in "usual", "lowest", "highest":
            self.encodings[field][chosen] = 1 - state

    @np.errstate(all="ignore")
    def plan(self, coming: Floats, panel: Panel) -> Plan:
        """In a straight line, a cut deeper than any before could sell a thousand for three. So the line levels off."""
        encodings = self.encodings[:, None]
        last = self.past[panel.offsets[1:] - 1] if len(self.past) else np.full(len(panel), np.nan)
        x = np.column_stack([last, coming])
        x[x == encodings["closed"]] = np.nan
        x = (np.where(encodings["in_logs"], np.log(x), x) - encodings["usual"]) / encodings["scale"]
        is_missing = ~np.isfinite(x)
        for series in np.flatnonzero(is_missing.any(axis=1) & ~self.encodings["is_flag"] & (panel.lengths > 0)):
            x[series] = self._filled(x[series], int(series), panel)
        x[~np.isfinite(x)] = 0
        inside = x.clip(*((encodings[end] - encodings["usual"]) / encodings["scale"] for end in ("lowest", "highest")))
        excess = np.where(self.has_slope[:, None], x - inside, 0)
        x = inside + REACH * np.tanh(excess / REACH) * ~encodings["is_flag"]
        return Plan(x[:, 1:], x[:, 0], np.abs(excess[:, 1:]), self._off_schedule(coming, panel))

    def _off_schedule(self, coming: Floats, panel: Panel) -> Floats:
        years, is_yearly, gaps = panel.calendar.steps_per_year(), np.empty(len(panel), bool), np.zeros(coming.shape)
        find_yearly(self.past, panel.offsets, years, is_yearly=is_yearly)
        series = np.flatnonzero(is_yearly & self.has_slope)
        year, encodings = years[series, None], self.encodings[series, None]
        planned = coming[series]
        usual = self.past[panel.offsets[series + 1, None] - year + np.arange(coming.shape[1]) % year]
        gaps[series] = np.where(encodings["in_logs"], np.log(planned / usual), planned - usual) / encodings["scale"]
        return np.abs(np.nan_to_num(gaps, posinf=0, neginf=0))

    def _filled(self, x: Floats, series: int, panel: Panel) -> Floats:
        """From the last known value, towards the usual one for the season. `x` starts with the history's last row."""
        encoding, past = self.encodings[series], self.past[panel.offsets[series] : panel.offsets[series + 1] - 1]
        past = ((np.log(past) if encoding["in_logs"] else past) - encoding["usual"]) / encoding["scale"]
        whole, year = np.append(past, x), panel.calendar[series : series + 1].steps_per_year()[0]
        is_known, rows = np.isfinite(whole), np.arange(len(whole))
        lasts, rows = np.maximum.accumulate(rows * is_known)[len(past) :], rows[len(past) :]
        if not 0 < year <= len(past):
            return whole[lasts]
        totals, counts = (np.append(0, each.cumsum()) for each in (np.where(is_known, whole, 0), is_known))
        earlier = rows[:, None] - year * np.arange(1, 5)
        begins, ends = (earlier - year // 24).clip(0), (earlier + year // 24 + 1).clip(0)
        usual = (totals[ends] - totals[begins]).sum(axis=1) / (counts[ends] - counts[begins]).sum(axis=1)
        return whole[lasts] + np.nan_to_num(usual - whole[lasts]) * (1 - FADE ** (rows - lasts))


@dataclass(frozen=True)
class Category:
    place: int
    past: Floats  # Codes.
    labels: pd.Index
    usual: Ints  # By series: the commonest code, which has no effect. The one after the last stands for none.
    counts: Ints  # Of rows, by series and code.

    @classmethod
    def of(cls, place: int, codes: Floats, labels: pd.Index, panel: Panel) -> "Category":
        counts = np.zeros((len(panel), len(labels) + 1), np.int64)
        count_categories(codes, panel.offsets, counts=counts)
        by_name = np.append(np.argsort(labels.astype(str), kind="stable"), len(labels))  # Ties must not hang on codes.
        return cls(place, codes, labels, by_name[counts[:, by_name].argmax(axis=1)], counts)


def read_regressors(panel: Panel, names: tuple[Hashable, ...]) -> tuple[list[Continuous], list[Category]]:
    continuous, categories = [], []
    for place, name in enumerate(names):
        assert panel.past is not None
        if name in panel.past.categories:
            categories.append(Category.of(place, panel.past_column(name), panel.past.categories[name], panel))
        else:
            continuous.append(Continuous.of(place, panel.past_column(name), panel))
    return continuous, categories


@np.errstate(all="ignore")
def sales_by_state(seen: Records) -> list[tuple[Floats, Floats]]:
    """Where a column is 0, then 1: the rows with a sale, and how many the other rows would lead one to expect."""
    states = (seen["zeros"], seen["sales_at_zero"]), (seen["ones"], seen["sales"] - seen["sales_at_zero"])
    return [(sold, np.nan_to_num(rows * (seen["sales"] - sold) / (seen["known"] - rows))) for rows, sold in states]


def means_closed(sales: Floats, missed: Floats) -> Mask:
    return (sales == 0) & (missed >= CLOSED_SALES)


def _are_flags(seen: Records) -> Mask:
    return seen["zeros"] + seen["ones"] == seen["known"]


def survey(values: Floats, column: Floats, offsets: Ints) -> Records:
    surveys = np.empty(len(offsets) - 1, SURVEY)
    survey_column(values, column, offsets, surveys=surveys)
    return surveys
