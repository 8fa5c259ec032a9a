"""The effects that were estimated for a panel, and the multipliers that they give its past and its future."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.base.errors import invalid, option
from fastes.base.parts import Parts
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.effects.batches import Estimates, Stretch, as_given, slope_columns
from fastes.effects.columns import Family
from fastes.effects.design import Design, Inputs
from fastes.effects.drivers import Drivers
from fastes.effects.estimation import estimate_all, family_variances, no_estimates, priors_alone
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts, estimate_in_pools, sum_pools
from fastes.effects.regressors import REACH, Plan
from fastes.effects.removal import HIDDEN, take_out

SMALLEST_LOG, LARGEST_LOG = -7.0, 5.0  # Of all of a row's effects together.
STRAIGHT = 0.6  # The standard deviation of the share of a slope that holds, where a plan has no precedent.
UNTRIED_ELASTICITY = 1.0  # The standard deviation of one that the data say nothing of.


class Coming(NamedTuple):
    """The rows of a horizon."""

    future: Future
    stretch: Stretch
    plans: list[Plan]  # For each continuous regressor.


@dataclass(frozen=True, eq=False)
class Effects:
    design: Design
    found: Estimates
    n_jobs: int | None

    @classmethod
    def of(
        cls,
        panel: Panel,
        drivers: Drivers,
        period: int | None,
        with_calendar: Mask | bool,
        n_jobs: int | None,
        facts: PoolFacts = WHOLE_TABLE,
        horizon: int = 0,
    ) -> "Effects":
        """`with_calendar` marks the series that learn their year, as any in a pool do. See `ahead` for the horizon."""
        inputs = _inputs(panel, drivers, period, with_calendar)
        if drivers.pool is not False:
            return cls(*estimate_in_pools(inputs, horizon, facts, n_jobs), n_jobs)
        design = Design.of(inputs, horizon)
        return cls(design, estimate_all(design, partial(priors_alone, design), n_jobs), n_jobs)

    @property
    def inputs(self) -> Inputs:
        return self.design.inputs

    def ahead(self, horizon: int) -> "Effects":
        """The same effects, with columns that reach so many steps past each series' end."""
        if horizon <= self.design.horizon:
            return self
        design, count = Design.of(self.inputs, horizon), len(self.inputs.panel)
        return Effects(design, no_estimates(count, design), self.n_jobs)._with_coefficients_of(self, np.arange(count))

    def carried_to(self, later: "Effects", sources: Ints) -> "Effects":
        """`later`, but series `i` has the effects of this one's series `sources[i]`, unless that is -1."""
        old, new, kept = self.inputs, later.inputs, sources >= 0

        def merged(before: np.ndarray, after: np.ndarray) -> np.ndarray:
            after = after.copy()
            after[kept] = before[sources[kept]]
            return after

        continuous = [
            replace(b, encodings=merged(a.encodings, b.encodings))
            for a, b in zip(old.continuous, new.continuous, strict=True)
        ]
        categories = [
            replace(b, usual=merged(np.append(b.labels.get_indexer(a.labels), len(b.labels))[a.usual], b.usual))
            for a, b in zip(old.categories, new.categories, strict=True)
        ]
        shifts, heights = merged(old.shifts, new.shifts), merged(old.heights, new.heights)
        inputs = replace(new, continuous=continuous, categories=categories, shifts=shifts, heights=heights)
        design, own = Design.of(inputs, 0), np.where(kept, -1, np.arange(len(kept)))
        blank = Effects(design, no_estimates(len(sources), design), self.n_jobs)
        return blank._with_coefficients_of(later, own)._with_coefficients_of(self, sources)

    def coming(self, future: Future) -> Coming:
        """The design must reach that far."""
        inputs, panel, names = self.inputs, self.inputs.panel, self.inputs.drivers.regressors
        plans = [each.plan(future.covariates[names[each.place]], panel) for each in inputs.continuous]
        continuous = []
        for plan in plans:
            continuous.append((plan.standardised.ravel(), encodings := as_given(len(panel))))
            encodings["before"] = plan.before
        codes = [future.covariates[names[each.place]].ravel() for each in inputs.categories]
        stretch = self.design.stretch(panel.lengths, np.full(len(panel), future.horizon), continuous, codes)
        return Coming(future, stretch, plans)

    def multipliers(self, coming: Coming | None = None, kept: Mask | bool = True) -> Floats:
        """By series and coming step, or else beside the past values; with only the `kept` columns."""
        design, inputs = self.design, self.inputs
        stretch, kept = design.past if coming is None else coming.stretch, kept & (design.families != Family.PROFILE)
        logs = design.combine(stretch, self.found.coefficients, kept, self.n_jobs)
        logs -= self.found.centres.repeat(stretch.counts)
        multipliers = np.exp(logs.clip(SMALLEST_LOG, LARGEST_LOG, out=logs), out=logs)

        columns = [each.past for each in inputs.continuous]
        if coming is not None:
            columns = [
                coming.future.covariates[inputs.drivers.regressors[each.place]].ravel() for each in inputs.continuous
            ]
        closing = {design.columns[place].regressor for place in slope_columns(len(columns)) if kept[place]}
        for regressor, is_closed in inputs.closed_rows(columns, stretch.counts):
            multipliers[is_closed & (regressor.place in closing)] = 0
        return multipliers if coming is None else multipliers.reshape(len(stretch.counts), -1)

    def log_variances(self, coming: Coming) -> Floats:
        """By series and step, the variance in logs of the effects that have names."""
        design, found = self.design, self.found
        is_marked = (design.families >= Family.CATEGORY) & (design.families < Family.YEAR)
        variances = np.zeros((len(found.coefficients), coming.future.horizon))
        if is_marked.any():
            of_marks = design.combine(coming.stretch, found.posterior_variances, is_marked, self.n_jobs)
            variances += of_marks.reshape(variances.shape)
        for k, (plan, column) in enumerate(zip(coming.plans, slope_columns(len(coming.plans)), strict=True)):
            levelled = np.minimum(plan.excess - REACH * np.tanh(plan.excess / REACH) + plan.excess / 4, 100)
            variances += found.posterior_variances[:, column, None] * plan.standardised**2
            variances += (STRAIGHT * found.slopes[:, k, None] * (levelled + plan.off_schedule)) ** 2
            variances += self.extrapolation_variances(k)[:, None] * np.minimum(plan.excess, 100) ** 2
        return np.minimum(variances, 1)

    def extrapolation_variances(self, k: int) -> Floats:
        """By series, of an elasticity's slope beyond its past range. A price that barely moved gets a narrow prior,
        lest it mimic the level. That does not show that a deep cut would do nothing.
        """
        encodings = self.inputs.continuous[k].encodings
        scales = np.where(encodings["in_logs"], encodings["scale"], 0)
        prior = (UNTRIED_ELASTICITY * scales * self.design.units) ** 2
        return prior / (1 + prior * self.found.hessians[:, k, k].clip(0))

    def adjusted(self, fill: bool = False) -> Panel:
        """The values without their effects. See `take_out`."""
        panel, values = self.inputs.panel, self.multipliers()
        values[self._season_edges()] = 0  # Which hides them.
        work = np.empty(panel.lengths.max())
        take_out(
            panel.values, panel.offsets, self.inputs.shifts, self.inputs.periods, fill, multipliers=values, work=work
        )
        return replace(panel, values=values)

    def require_plans(self, future: Future, panel: Panel) -> None:
        """A series of `panel` fails if the future lacks one of its rows, unless it has ended."""
        if not self.inputs.drivers.regressors:
            return
        listed = np.zeros((len(panel), future.horizon), bool) if future.listed is None else future.listed
        if len(series := panel.failures.among(~listed.all(axis=1) & ~panel.ended)):
            dates = panel.date_text(series, panel.lengths[series] + listed[series].argmin(axis=1))
            advice = f"Add that row to {option('future')}, or to the data with no value, or shorten the horizon."
            panel.failures.add(series, "has no row of regressors for {date}. " + advice, date=dates)

    def _season_edges(self) -> Ints:
        """The past weeks that lie partly in a month that sells, and partly in one that hardly does.

        Such a week's sales hang on the very day that the season starts or ends, so they say little about the level.
        """
        design, panel, edges = self.design, self.inputs.panel, [np.empty(0, np.int64)]
        for group in design.groups:
            rows, *months = group.shared.splits.T
            first, second = (self.found.coefficients[np.ix_(group.series, group.used[each])] for each in months)
            members, splits = np.nonzero(np.abs(first - second) > -np.log(HIDDEN))
            series = group.series[members]
            steps = rows[splits] - design.firsts[series]
            edges.append((panel.offsets[series] + steps)[(steps >= 0) & (steps < panel.lengths[series])])
        return np.concatenate(edges)

    def _with_coefficients_of(self, other: "Effects", sources: Ints) -> "Effects":
        """In place. A column that the other lacks has no effect, and the variance of its family."""
        design, series = self.design, np.flatnonzero(sources >= 0)
        for group in design.groups:
            members = np.intersect1d(group.series, series)
            self.found.posterior_variances[members] = family_variances(group, design.families[: design.named])
        origins = np.array([other.design.places.get(column, -1) for column in design.columns])
        for new, old in zip(self.found[:4], other.found[:4], strict=True):
            places = np.flatnonzero(origins[: new.shape[1]] >= 0)
            new[np.ix_(series, places)] = old[np.ix_(sources[series], origins[places])]
        for new, old in zip(self.found[4:], other.found[4:], strict=True):
            new[series] = old[sources[series]]
        return self


def find_pool_facts(panels: Parts[Panel], drivers: Drivers, period: int | None) -> PoolFacts:
    """What `Effects.of` must be told, to give each of these panels the effects that it has in the whole table."""
    if drivers.pool is False or not panels.splits_pools:
        return WHOLE_TABLE
    return PoolFacts.join(panels.map(_inputs, drivers, period, False).gather(sum_pools, 1))


def _inputs(panel: Panel, drivers: Drivers, period: int | None, with_calendar: Mask | bool) -> Inputs:
    has_calendar = (with_calendar | (drivers.pool is not False)) & drivers.calendar
    has_year = panel.calendar.steps_per_year() > 0
    return Inputs.of(_without_excluded(panel, drivers), drivers, period, has_calendar & has_year)


def _without_excluded(panel: Panel, drivers: Drivers) -> Panel:
    if drivers.exclude is None or panel.past is None:
        return panel
    if drivers.exclude in panel.past.categories:
        raise invalid("exclude", f"must name a column of 0 and 1, or True and False; {drivers.exclude!r} holds text.")
    kept = replace(panel, values=np.where(np.abs(panel.past_column(drivers.exclude)) > 0, np.nan, panel.values))
    if len(emptied := panel.failures.among(kept.counts() == 0)):
        panel.failures.add(emptied, f"has no value that is not excluded. Check {option('exclude')}.")
        rows = ranges(panel.offsets[emptied], panel.lengths[emptied])
        kept.values[rows] = panel.values[rows]  # Kernels take each series to be empty, or to start with a value.
    return kept
