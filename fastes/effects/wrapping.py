"""Wrap any model in the effects: it is fitted to the data without them, and its forecast is multiplied back.

`EffectsRemoved` holds both sides. A method does it all in one call, `with_effects`. A search or a fit keeps it, since
they learn their horizon and their future only when they forecast.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastes.base.arguments import Table
from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.data.covariates import Future, Removed
from fastes.data.panel import Panel
from fastes.data.pools import pool_columns
from fastes.data.reading import replace_future
from fastes.effects import reporting
from fastes.effects.columns import Family
from fastes.effects.drivers import Drivers
from fastes.effects.effects import Coming, Effects
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts
from fastes.effects.removal import HIDDEN, put_back
from fastes.effects.timelines import DAY
from fastes.methods.blend.method import NO_SEASON
from fastes.results.adjustment import Adjustment
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Explained, Fitted, Method, Options, Wrapper
from fastes.smoothing.decomposition import has_two_seasons

SHORTEST_DAILY = 60  # Days. With fewer, no day of the month has come twice.
SHORTEST_ZONED = 7  # Days of finer data with a time zone, whose hours must follow the local clock.
SLIGHT = 0.02  # In logs. A year with no larger coefficient is not worth a mention.
PART_OF_A_SEASON = "It has fewer than two seasons of data, so only what it or its pool clearly show is used."


def with_effects(
    method: Method,
    panel: Panel,
    options: Options,
    *,
    drivers: Drivers,
    calendar: bool,
    fill: bool = False,
    facts: PoolFacts = WHOLE_TABLE,
) -> Fitted:
    """`calendar` is for a method that leaves the year to the effects; `fill`, for one that takes no missing value."""
    is_out = panel.removed.calendar if panel.removed else np.full(len(panel), not drivers.calendar)
    dated = _learns_calendar(panel, drivers) & ~is_out & calendar
    if not drivers.given and not dated.any():
        left_out = Removed(is_out, np.ones((len(panel), options.horizon)))
        return method(panel if drivers.calendar else replace(panel, removed=left_out), options)
    effects = Effects.of(panel, drivers, options.period, dated, options.n_jobs, facts, options.horizon)
    out, coming = (
        EffectsRemoved(panel, effects.adjusted(fill), effects, options.period),
        effects.coming(panel.future(options.horizon)),
    )
    multipliers = effects.multipliers(coming)
    inner = method(replace(out.adjusted, removed=Removed(is_out | effects.inputs.has_calendar, multipliers)), options)
    effects.require_plans(coming.future, panel)
    return WithEffects(inner, out, coming, multipliers)


def adjustment_for(
    panel: Panel, drivers: Drivers, period: int | None, n_jobs: int | None, facts: PoolFacts = WHOLE_TABLE
) -> Adjustment:
    """For a search or a fit. Only a pool brings in the calendar, since its series share their year."""
    if not drivers.given:
        return Adjustment(panel, panel)
    panel.failures.require_any()
    effects = Effects.of(panel, drivers, period, False, n_jobs, facts)
    return EffectsRemoved(panel, effects.adjusted(), effects, period)


def _learns_calendar(panel: Panel, drivers: Drivers) -> Mask:
    """Months and the like keep their place in the year, so a method can find their season once it has two years."""
    if not panel.calendar.has_dates:
        return np.zeros(len(panel), bool)
    steps, lengths, periods = panel.calendar.seconds(), panel.lengths, panel.calendar.periods()
    shortest = SHORTEST_DAILY if panel.calendar.type.zone is None else SHORTEST_ZONED
    by_days = lengths >= np.where(steps < DAY, shortest * periods, SHORTEST_DAILY)
    is_needed = (
        (steps == 7 * DAY) | drivers.named | ~has_two_seasons(lengths, periods) | _has_off_season(panel, periods)
    )
    return np.where(steps <= DAY, by_days, (periods > 1) & (lengths > periods) & is_needed) & panel.failures.ok


def _has_off_season(panel: Panel, periods: Ints) -> Mask:
    """The series that sold nothing in the same steps of their last two years, and something in all the others."""
    found = has_two_seasons(panel.lengths, periods) & (periods <= 12) & ~panel.positive()
    if len(series := np.flatnonzero(found)):
        rows, year = panel.offsets[series + 1, None] - 1 - np.arange(12) % periods[series, None], periods[series, None]
        last, before = panel.values[rows] == 0, panel.values[rows - year] == 0
        found[series] = (last == before).all(axis=1) & last.any(axis=1) & ~last.all(axis=1)
    return found


def before_held_out(panel: Panel, held_out: Ints) -> Panel:
    """Without so many steps at each series' end."""
    earlier = (panel.lengths - held_out) * panel.failures.ok
    train = panel.window(np.zeros_like(earlier), earlier)
    train.failures.ok &= earlier > 0
    return train


@dataclass(frozen=True, eq=False)
class EffectsRemoved(Adjustment):
    effects: Effects
    period: int | None

    def around(self, inner: Fitted, horizon: int) -> "WithEffects":
        out = replace(self, effects=self.effects.ahead(horizon))
        coming = out.effects.coming(self.panel.future(horizon))
        out.effects.require_plans(coming.future, self.panel)
        return WithEffects(inner, out, coming, out.effects.multipliers(coming))

    def restored(self, values: Floats) -> Floats:
        return put_back(values, *self.past_effects())

    def restored_paths(self, inner: Fitted, series: Ints, paths: Floats) -> Floats:
        multipliers = self.around(inner, paths.shape[-1]).multipliers
        return put_back(paths, multipliers[series, None], self.effects.inputs.shifts[series, None, None])

    def past_effects(self) -> tuple[Floats, Floats]:
        """The multipliers and the shifts, aligned with the values; or one zero for no shifts."""
        shifts = self.effects.inputs.shifts
        return self.effects.multipliers(), shifts.repeat(self.panel.lengths) if shifts.any() else np.zeros(1)

    def learned_without(self, later: Ints, facts: PoolFacts) -> Panel:
        """Like `adjusted`, but by effects that learned nothing from so many steps at each series' end."""
        panel, train = self.panel, before_held_out(self.panel, later)
        earlier, horizon = (panel.lengths - later) * panel.failures.ok, max(int(later.max()), 1)
        effects = self._estimated_on(train, facts, horizon)
        starts, values = panel.offsets[:-1], self.adjusted.values.copy()
        values[ranges(starts, earlier)] = effects.adjusted().values

        rows, held = ranges(starts + earlier, later), np.arange(horizon) < later[:, None]
        multipliers = effects.multipliers(effects.coming(train.future(horizon)))[held]
        shifts, actual = effects.inputs.shifts.repeat(later), self.effects.inputs.panel.values[rows]
        values[rows] = (actual - shifts * (multipliers - 1)) / np.where(multipliers > HIDDEN, multipliers, np.nan)
        firsts = starts[(earlier == 0) & (later > 0)]
        values[firsts] = self.adjusted.values[firsts]  # A series starts with a value.
        return replace(self.adjusted, values=values)

    def carried_to(self, panel: Panel, sources: Ints) -> Adjustment:
        drivers = self.effects.inputs.drivers
        named = [*pool_columns(drivers.pool), drivers.holidays, *([] if drivers.events is None else drivers.events)]
        for name, labels in () if panel.groups is None else panel.groups.items():
            if name in named:
                lacking = panel.failures.among(labels.isna().to_numpy())
                message = "is new, and has several values, or none, in the column {name!r}. Give it one."
                panel.failures.add(lacking, message, name=[name] * len(lacking))
        panel.failures.require_any()
        effects = self.effects.carried_to(self._estimated_on(panel), sources)
        return EffectsRemoved(panel, effects.adjusted(), effects, self.period)

    def ahead(self, horizon: int, future: Table | None) -> Adjustment:
        panel, effects = self.panel.fork(), self.effects
        if future is not None:
            if not effects.inputs.drivers.regressors:
                return super().ahead(horizon, future)
            panel = replace_future(panel, future, horizon)
            if panel.past is not self.panel.past:  # A new category needs a term of its own.
                wider = self._estimated_on(replace(panel, failures=self.panel.failures.copy()))
                effects = effects.carried_to(wider, np.arange(len(panel)))
        return replace(self, panel=panel, effects=effects)

    def _estimated_on(self, panel: Panel, facts: PoolFacts = WHOLE_TABLE, horizon: int = 0) -> Effects:
        return Effects.of(panel, self.effects.inputs.drivers, self.period, False, self.effects.n_jobs, facts, horizon)


@dataclass(frozen=True)
class Multiplied(Mapped):
    """Spread about its mean until it also holds what is not known of the multipliers, and then multiplied."""

    multipliers: Floats
    shifts: Floats
    log_variances: Floats | None = None  # Of each multiplier's logarithm.

    @cached_property
    def mean(self) -> Floats:
        return put_back(self.inner.mean.copy(), self.multipliers, self.shifts)

    @cached_property
    @np.errstate(all="ignore")
    def widening(self) -> Floats:
        """The share by which each step's spread grows."""
        assert self.log_variances is not None
        ratios = self.log_variances * ((self.inner.mean + self.shifts) / self.inner.deviations) ** 2
        return np.where(np.isfinite(ratios), np.sqrt(1 + ratios) - 1, 0)

    def apply(self, values: Floats) -> Floats:
        if self.log_variances is not None:
            values += self.widening * (values - self.inner.mean)
        return put_back(values, self.multipliers, self.shifts)


@dataclass(frozen=True, eq=False)
class WithEffects(Wrapper):
    out: EffectsRemoved
    coming: Coming
    multipliers: Floats  # By series and step.

    @property
    def effects(self) -> Effects:
        return self.out.effects

    @cached_property
    def log_variances(self) -> Floats | None:
        return self.effects.log_variances(self.coming) if self.effects.inputs.drivers.named else None

    def predict(self, future: Future) -> Distribution:
        return Multiplied(
            self.inner.predict(future), self.multipliers, self.effects.inputs.shifts[:, None], self.log_variances
        )

    def baseline(self, future: Future) -> Distribution | None:
        if not self.effects.inputs.drivers.named:
            return None
        return self._with(self.inner.predict(future), self.effects.design.families >= Family.YEAR)

    def season(self, future: Future) -> Floats:
        inner, usual = self.inner.predict(future), reporting.mean_calendar_multipliers(self.effects)
        level = put_back(inner.mean - self.inner.season(future), usual[:, None], self.effects.inputs.shifts[:, None])
        return self._with(inner, self.effects.design.families >= Family.YEAR).mean - level

    def effect_columns(self, ahead: bool = False) -> tuple[dict[str, Any], Ints]:
        return reporting.effects_columns(self.effects, self.coming if ahead else None)

    def past_contributions(self) -> dict[Hashable, Floats]:
        return reporting.past_contributions(self.effects)

    def contributions(self, future: Future) -> dict[Hashable, Floats]:
        """What each driver adds to the mean, on top of the baseline and of those before it."""
        inner, kept, added = self.inner.predict(future), self.effects.design.families >= Family.YEAR, {}
        before = self._with(inner, kept).mean
        for driver, own in reporting.columns_by_driver(self.effects.design).items():
            kept = kept | own
            after = self._with(inner, kept).mean
            added[driver], before = after - before, after
        return added

    def one_step(self, chosen: Mask) -> Floats:
        return self.out.restored(self.inner.one_step(chosen))

    def explained(self) -> Explained:
        multipliers, shifts = self.out.past_effects()
        return Explained(self.effects.inputs.panel.values - shifts * (multipliers - 1) * (multipliers > 0), multipliers)

    def details(self) -> dict[str, Any]:
        details, inputs, design = self.inner.details(), self.effects.inputs, self.effects.design
        reasons = np.broadcast_to(np.asarray(details.get("reason", ""), object), len(inputs.panel))
        if inputs.has_calendar.any():
            calendar, of_year = (
                inputs.panel.calendar,
                (design.families >= Family.YEAR) & (design.families <= Family.DATE),
            )
            has_year = (np.abs(self.effects.found.coefficients[:, of_year]) > SLIGHT).any(axis=1)
            year = np.where(calendar.seconds() == DAY, calendar.steps_per_year(), calendar.periods())
            details["period"] = np.maximum(details["period"], year * has_year)
            is_young = inputs.has_calendar & (calendar.seconds() > DAY) & ~has_two_seasons(inputs.panel.lengths, year)
            reasons = np.where(is_young & (reasons == ""), NO_SEASON[1], reasons)
            details["reason"] = reasons = np.where(has_year & np.isin(reasons, NO_SEASON), PART_OF_A_SEASON, reasons)
        if inputs.drivers.named:
            details["notes"] = reporting.notes(self.effects, self.coming)
            details["doubt"] = reporting.doubtful_plans(self.effects, self.coming)
        return details

    def _with(self, inner: Distribution, kept: Mask) -> Distribution:
        return Multiplied(inner, self.effects.multipliers(self.coming, kept), self.effects.inputs.shifts[:, None])
