"""Totals of a forecast with their intervals: over spans of steps, and across series.

A total of the blend is read from its scenarios. One of a method with normal errors takes its variance from the psi
weights, and is normal, or gamma where it cannot be negative. A sum across series takes its variance from one
correlation that all its members share, which is estimated from their recent one-step errors. A total of one step of
one series keeps that step's own quantiles.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, offsets_of, ranges
from fastes.base.checks import check_size
from fastes.base.display import pluralise
from fastes.base.errors import choose_wording, option
from fastes.data.addition import sums_by
from fastes.data.failures import warn
from fastes.data.groups import Grouping, Timeline, count_late_steps
from fastes.data.panel import Panel
from fastes.data.runs import copy_runs
from fastes.jit.exponentials import ROUNDER
from fastes.results.distribution import Distribution, Normal
from fastes.results.gamma_quantiles import moment_quantiles
from fastes.results.method import Fitted
from fastes.results.postprocessing import Limited, RequestedQuantiles, round_counts
from fastes.results.psi_weights import normalise_psi_weights, running_moments
from fastes.results.scenarios import KNOTS, scenario_quantiles
from fastes.results.spans import Spans

LEAST_VARIANCE = 0.05  # Members whose errors cancel keep at least this share of the variance of independent ones.
LARGEST_ERROR = 5.0  # In standard deviations. Without a cap, one outlier would set the correlation.

RECENT_DATES = 200  # The correlations are estimated from at most this many.
LONGEST_RUN = 8  # Steps. Added up over so many, a shared drift stands out of each series' own noise.


class Terms(NamedTuple):
    """Total `i` adds up the steps of `series[i]` from `firsts[i]` on, times `weights[offsets[i] : offsets[i + 1]]`."""

    series: Ints
    firsts: Ints
    offsets: Ints
    weights: Floats

    @classmethod
    def of(cls, spans: Spans) -> "Terms":
        offsets = offsets_of(spans.ends - spans.firsts)
        weights = np.ones(offsets[-1])
        weights[offsets[1:] - 1] = spans.last_shares
        weights[offsets[:-1]] = spans.first_shares
        return cls(spans.series, spans.firsts, offsets, weights)

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, by_step: Floats) -> Floats:
        """The weighted terms, from an array that ends in the axes of series and step."""
        places = ranges(self.series * by_step.shape[-1] + self.firsts, self.counts)
        return by_step.reshape(*by_step.shape[:-2], -1)[..., places] * self.weights

    def reduce(self, function: np.ufunc, terms: Floats) -> Floats:
        return function.reduceat(terms, self.offsets[:-1], axis=-1)


def totals_table(panel: Panel, distribution: Limited, spans: Spans, requested: RequestedQuantiles) -> pd.DataFrame:
    """A row for each span of steps, with its first and last date, its total and the requested quantiles."""
    terms = Terms.of(spans)
    check_size("The totals", len(terms.weights) * (3 + len(requested)), "Ask for fewer quantiles or steps.")
    with np.errstate(invalid="ignore", over="ignore"):  # A failed series may hold anything.
        columns = [terms.reduce(np.add, terms.take(distribution.mean))]
        if requested.probabilities:
            columns += list(_total_quantiles(distribution, terms, requested.probabilities))
    numbers = zip(requested.names("forecast"), np.where(panel.failures.ok[spans.series], columns, np.nan), strict=True)
    return panel.labelled({"start": spans.start, "end": spans.end, **dict(numbers)}, spans.series)


def _total_quantiles(steps: Limited, terms: Terms, probabilities: list[float]) -> Floats:
    """By probability and total, within the summed limits."""
    largest = terms.reduce(np.maximum, terms.take(steps.quantiles(probabilities)))
    if (is_one_step := terms.counts == 1).all():
        quantiles = largest
    elif steps.wander is None:
        quantiles = _by_moments(steps, terms, probabilities)
    else:
        knots, rounding = steps.unrounded.quantiles(KNOTS), np.where(steps.whole, ROUNDER, 0.0)
        quantiles = scenario_quantiles(knots, steps.wander, rounding, terms, probabilities)
    covered = terms.reduce(np.add, terms.weights)
    lower = steps.lower[terms.series, 0] * covered
    upper = None if steps.upper is None else steps.upper[terms.series, 0] * covered
    # If no step is negative, a total is at least its largest step. That holds in tails too far out for the scenarios.
    quantiles = np.where(is_one_step, largest, np.where(lower >= 0, np.maximum(quantiles, largest), quantiles))
    return round_counts(quantiles.clip(lower, upper, out=quantiles), steps.whole[terms.series], lower, upper)


def _by_moments(steps: Limited, terms: Terms, probabilities: list[float]) -> Floats:
    """A gamma's quantiles may fall as its variance grows, which those of a sum cannot. So they keep their peak."""
    deviations, (means, variances) = steps.deviations, np.empty((2, len(terms.weights)))
    units = _power_of_two_below(deviations.max(axis=1))[:, None]  # In these, no variance underflows or overflows.
    outputs = {"means": means, "variances": variances, "moves": np.empty(deviations.shape[1])}
    running_moments(steps.mean / units, deviations / units, steps.psi_weights, *terms, **outputs)
    floored = steps.lower[terms.series, 0] >= 0
    so_far = moment_quantiles(means[:, None], variances[:, None], floored.repeat(terms.counts), probabilities)[..., 0]
    quantiles = np.where(floored, terms.reduce(np.maximum, so_far), so_far[:, terms.offsets[1:] - 1])
    return quantiles * units[terms.series, 0]


def sum_across_series(panel: Panel, members: Limited, recent: "RecentErrors", grouping: Grouping) -> Limited:
    """The distribution of each group's sum, for the steps after the table's last date.

    A series that is only late counts on all of them, and one that has ended on those that its own forecast covers.
    """
    timeline, (count, horizon) = Timeline.of(panel), members.mean.shape
    lags, is_late = timeline.lags, count_late_steps(panel, timeline) > 0
    included = panel.failures.ok & ((lags < horizon) | is_late)
    _warn_of_missing_members(panel, panel.failures.ok & (lags > 0) & ~is_late)
    groups = np.where(included, grouping.of_series, -1)

    def add(rows: np.ndarray) -> Floats:
        return sums_by(groups, len(grouping), rows)

    steps = steps_from_table_end(panel, lags, is_late, horizon)
    means, deviations = (take_steps(each, steps) / recent.unit for each in (members.mean, members.deviations))
    weights = deviations.mean(axis=1, keepdims=True)
    recent = recent.clip(LARGEST_ERROR * weights)
    # The correlation moves from that of single errors, at the first step, to that of their sums over runs of dates.
    first, late = (_correlations(errors, groups, len(grouping)) for errors in (recent.errors, recent.lasting))
    correlations = first + (late - first) * np.minimum(np.arange(horizon) / (recent.run_length - 1), 1)
    # The variance lies between that of independent members and that of members which move in lockstep.
    independent, lockstep = add(deviations**2), add(deviations) ** 2
    variances = np.maximum(independent + correlations * (lockstep - independent), LEAST_VARIANCE * independent)
    psi = normalise_psi_weights(add(members.psi_weights * weights))

    sizes, places, fractional = add(np.column_stack([np.ones(count), np.arange(count), ~members.whole])).T
    is_alone = (sizes == 1) & (add(lags[:, None])[:, 0] == 0)
    lower = add(np.where(lags[:, None] > 0, np.minimum(members.lower, 0), members.lower))
    upper = None if members.upper is None else add(np.where(lags[:, None] > 0, members.upper.clip(0), members.upper))
    only_member = np.where(is_alone, places, -1).astype(np.int64)
    wander = None if members.wander is None else _summed_wander(members.wander, weights, add)
    in_units, floored = Normal(add(means), variances, psi), lower[:, 0] >= 0
    sums = SeriesSums(in_units, recent.unit, floored, members.unrounded, only_member, wander)
    return Limited(sums, lower, upper, whole=fractional == 0)


def _summed_wander(wander: Floats, deviations: Floats, add: Callable[[Floats], Floats]) -> Floats:
    """The members' variances of the level add up, and so do those of their noise, which is the unit."""
    noises = (deviations**2 + 1e-200) / (1 + wander[:, :1])
    return add(wander * noises) / (add(noises) + 1e-300)


@dataclass(frozen=True)
class SeriesSums(Distribution):
    """The distribution of sums across series, with a row for each group."""

    in_units: Normal  # In multiples of `unit`.
    unit: float
    floored: np.ndarray  # The sums that cannot be negative.
    members: Distribution
    only_member: Ints  # Of a sum of one series, whose quantiles it keeps; -1 for the others.
    summed_wander: Floats | None

    @property
    def wander(self) -> Floats | None:
        return self.summed_wander

    @property
    def mean(self) -> Floats:
        return self.in_units.mean * self.unit

    @property
    def deviations(self) -> Floats:
        return self.in_units.deviations * self.unit

    @property
    def psi_weights(self) -> Floats:
        return self.in_units.psi_weights

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        quantiles = moment_quantiles(self.in_units.points, self.in_units.variances, self.floored, probabilities)
        quantiles *= self.unit
        if (alone := self.only_member >= 0).any():
            quantiles[:, alone] = self.members.quantiles(probabilities)[:, self.only_member[alone]]
        return quantiles

    def paths(self, shocks: Floats) -> Floats:
        return self.in_units.paths(shocks) * self.unit


def steps_from_table_end(panel: Panel, lags: Ints, is_late: np.ndarray, horizon: int) -> Ints | None:
    """Each series' own step for each date after the table's last, or -1. None if all series end on that date.

    Past its forecast, a late series repeats the step of a season earlier if it has one, and else its last.
    """
    if not lags.any():
        return None
    steps, periods = np.arange(horizon) + lags[:, None], panel.calendar.periods().clip(1)[:, None]
    earlier = horizon - periods + (steps - horizon) % periods
    repeated = np.where(earlier >= 0, earlier, horizon - 1)
    return np.where(steps < horizon, steps, np.where(is_late[:, None], repeated, -1))


def take_steps(by_step: Floats, steps: Ints | None) -> Floats:
    return by_step if steps is None else np.where(steps >= 0, np.take_along_axis(by_step, steps, axis=1), 0)


def _correlations(errors: Floats, groups: Ints, count: int) -> Floats:
    """For each group, the one correlation that explains the size of its summed errors; 1 if they do not tell."""
    sizes = row_norms(errors)[:, None]
    independent, lockstep = sums_by(groups, count, sizes**2), sums_by(groups, count, sizes) ** 2
    observed, room = row_norms(sums_by(groups, count, errors))[:, None] ** 2, lockstep - independent
    return np.divide(observed - independent, room, out=np.ones_like(room), where=room > 1e-12 * independent)


def _warn_of_missing_members(panel: Panel, end_early: np.ndarray) -> None:
    notes = []
    if failed := int(np.sum(~panel.failures.ok)):
        notes.append(f"The sums leave out {pluralise(failed, 'series')} that failed.")
    if len(early := np.flatnonzero(end_early)):
        hierarchy = option("hierarchy", ...) + choose_wording("[]", command=" total")
        notes.append(
            f"The sums count {pluralise(len(early), 'series')} on only their first dates, or on none, "
            "for ending before "
            f"the others, as {panel.failures.names(early[:1])[0]} does. "
            f"Pass {hierarchy} to forecast all for the same dates."
        )
    if notes:
        warn(" ".join(notes))


@dataclass(frozen=True)
class RecentErrors:
    """The recent one-step errors of a panel's series, aligned by date. They show how the series are correlated."""

    errors: Floats  # By series and date, in units of `unit`. Zero where a series has none.
    sizes: Floats  # Each series' root mean square.
    unit: float

    @classmethod
    def of(cls, panel: Panel, fitted: Fitted, unit: float) -> "RecentErrors":
        timeline, errors = Timeline.of(panel), panel.values - _one_step_predictions(panel, fitted)
        dates = min(len(timeline), RECENT_DATES)
        counts = (timeline.ends - np.maximum(timeline.firsts, len(timeline) - dates)).clip(0)
        places = np.arange(1, len(panel) + 1) * dates - timeline.lags - counts
        by_date = np.full((len(panel), dates), np.nan)
        copy_runs(errors, panel.offsets[1:] - counts, counts, places * (counts > 0), target=by_date.ravel())
        unknown = ~np.isfinite(by_date)
        by_date[unknown] = 0
        by_date /= unit
        return cls(by_date, row_norms(by_date) / np.sqrt(np.maximum(dates - unknown.sum(axis=1), 1)), unit)

    def clip(self, limits: Floats) -> "RecentErrors":
        """Cap the size of each series' errors at its row of `limits`. NaN is no limit."""
        errors = np.fmin(self.errors, limits)
        return replace(self, errors=np.fmax(errors, -limits, out=errors))

    @property
    def run_length(self) -> int:
        """The dates in each sum of `lasting`: fewer for a short history, so that there are several sums."""
        return 2 * int(np.clip(self.errors.shape[1] // 8, 1, LONGEST_RUN // 2))

    @cached_property
    def lasting(self) -> Floats:
        """The errors added up over runs of dates, which overlap by half."""
        dates, half = self.errors.shape[1], self.run_length // 2
        halves = np.add.reduceat(self.errors, np.arange(dates % half, dates, half), axis=1)
        return halves[:, 1:] + halves[:, :-1]


def safe_unit(values: Floats) -> float:
    """A power of two in whose units no square of these values, or of their errors, overflows or underflows."""
    return float(_power_of_two_below(np.abs(values[np.isfinite(values)]).max(initial=0)))


def _power_of_two_below(sizes: Floats) -> Floats:
    return np.ldexp(0.5, np.frexp(sizes)[1])


def row_norms(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _one_step_predictions(panel: Panel, fitted: Fitted) -> Floats:
    """The method's own, or each value's predecessor if the method gives none."""
    predictions = fitted.one_step(panel.failures.ok)
    if np.isnan(predictions).all():
        predictions = np.roll(panel.values, 1)
        predictions[panel.offsets[:-1][panel.lengths > 0]] = np.nan
    return predictions
