"""Wrap any model in the effects: it is fitted to the data without them, and its forecast is multiplied back.

`EffectsOut` holds both sides. A method does it all in one call, `with_effects`. A search or a fit keeps it, since they
learn their horizon and their future only when they forecast.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastes.base.arguments import Table
from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.data.covariates import Future, Removed
from fastes.data.panel import Panel
from fastes.data.pools import pool_columns
from fastes.data.reading import replace_future
from fastes.effects import reporting, tasks
from fastes.effects.carrying import carried
from fastes.effects.drivers import Drivers
from fastes.effects.effects import Effects
from fastes.effects.families import CATEGORIES, EVENTS, MONTH_DAYS
from fastes.effects.laid import Laid
from fastes.effects.multipliers import HIDDEN
from fastes.effects.notes import notes
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts
from fastes.effects.timelines import DAY
from fastes.methods.blend.method import NO_SEASON
from fastes.results.adjustment import Adjustment
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Explained, Fitted, Method, Options, Wrapper
from fastes.smoothing.decomposition import has_two_seasons

SHORTEST_DAILY = 60  # Days. With fewer, no day of the month has come twice.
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
    """`calendar` lets the dates add their own terms, and `fill` is for a method that takes no missing value."""
    is_out = panel.removed.calendar if panel.removed else np.zeros(len(panel), bool)
    dated = _learns_calendar(panel) & ~is_out if calendar and not options.periods else np.zeros(len(panel), bool)
    if not drivers.given and not dated.any():
        return method(panel, options)
    dated |= drivers.pool is not False
    effects = Effects.of(panel, drivers, options.period, dated, options.n_jobs, facts)
    out = EffectsOut(panel, effects.adjusted(fill), effects, options.period)
    coming = out.coming(options.horizon)
    inner = method(replace(out.adjusted, removed=Removed(is_out | dated, coming.multipliers)), options)
    return out.wrap(inner, coming)


def adjustment_for(
    panel: Panel, drivers: Drivers, period: int | None, n_jobs: int | None, facts: PoolFacts = WHOLE_TABLE
) -> Adjustment:
    """For a search or a fit. Only a pool brings in the calendar, since its series share their year."""
    if not drivers.given:
        return Adjustment(panel, panel)
    panel.failures.require_any()
    effects = Effects.of(panel, drivers, period, False, n_jobs, facts)
    return EffectsOut(panel, effects.adjusted(), effects, period)


def _learns_calendar(panel: Panel) -> Mask:
    """Months and the like keep their place in the year, so a method can find their season once it has two years."""
    if not panel.calendar.has_dates:
        return np.zeros(len(panel), bool)
    steps, lengths, periods = panel.calendar.seconds(), panel.lengths, panel.calendar.periods()
    by_days = lengths >= SHORTEST_DAILY * np.where(steps < DAY, periods, 1)
    by_periods = (periods > 1) & (lengths > periods) & ((steps == 7 * DAY) | ~has_two_seasons(lengths, periods))
    return np.where(steps <= DAY, by_days, by_periods) & panel.failures.ok


def before_held_out(panel: Panel, held_out: Ints) -> Panel:
    """Without so many steps at each series' end."""
    earlier = (panel.lengths - held_out) * panel.failures.ok
    train = panel.window(np.zeros_like(earlier), earlier)
    train.failures.ok &= earlier > 0
    return train


class Coming(NamedTuple):
    """The effects over a horizon."""

    future: Future
    laid: Laid
    multipliers: Floats  # Of all the terms, by series and step.
    meets_new_events: Mask


@dataclass(frozen=True, eq=False)
class EffectsOut(Adjustment):
    effects: Effects
    period: int | None

    def coming(self, horizon: int) -> Coming:
        future = self.panel.future(horizon)
        laid, meets_new_events = self.effects.terms.coming(future)
        return Coming(future, laid, self.effects.multipliers(laid).reshape(len(self.panel), -1), meets_new_events)

    def wrap(self, inner: Fitted, coming: Coming) -> "Driven":
        self.effects.require_plans(coming.future, self.panel)
        return Driven(inner, self, coming)

    def around(self, inner: Fitted, horizon: int) -> "Driven":
        return self.wrap(inner, self.coming(horizon))

    def restored(self, values: Floats) -> Floats:
        return put_back(values, *self.past_effects())

    def restored_paths(self, inner: Fitted, series: Ints, paths: Floats) -> Floats:
        coming = self.around(inner, paths.shape[-1]).coming
        return put_back(paths, coming.multipliers[series, None], coming.laid.series["shift"][series, None, None])

    def past_effects(self) -> tuple[Floats, Floats]:
        """The multipliers and the shifts, beside the values; or one zero for no shifts."""
        past = self.effects.terms.past
        shifts = past.series["shift"]
        return self.effects.multipliers(past), shifts.repeat(self.panel.lengths) if shifts.any() else np.zeros(1)

    def learned_without(self, later: Ints, facts: PoolFacts) -> Panel:
        """Like `adjusted`, but by effects that learned nothing from so many steps at each series' end."""
        panel, train = self.panel, before_held_out(self.panel, later)
        earlier = (panel.lengths - later) * panel.failures.ok
        effects, starts, values = self._estimated_on(train, facts), panel.offsets[:-1], self.adjusted.values.copy()
        values[ranges(starts, earlier)] = effects.adjusted().values

        rows, held = ranges(starts + earlier, later), np.arange(later.max()) < later[:, None]
        coming, _ = effects.terms.coming(train.future(held.shape[1]))
        actual = np.full(held.shape, np.nan)
        actual[held] = self.effects.terms.panel.values[rows]  # Excluded rows are missing there.
        adjusted = tasks.adjusted(actual.ravel(), coming, effects.found, False, effects.n_jobs).reshape(held.shape)
        unusable = np.isnan(actual) | (effects.multipliers(coming).reshape(held.shape) <= HIDDEN)
        unusable[earlier == 0, 0] = False  # Only a series' first value may be filled in.
        values[rows] = np.where(unusable, np.nan, adjusted)[held]
        return replace(self.adjusted, values=values)

    def carried_to(self, panel: Panel, sources: Ints) -> Adjustment:
        drivers = self.effects.terms.drivers
        named = [*pool_columns(drivers.pool), drivers.holidays, *([] if drivers.events is None else drivers.events)]
        for name, labels in () if panel.groups is None else panel.groups.items():
            if name in named:
                lacking = panel.failures.among(labels.isna().to_numpy())
                message = "is new, and has several values, or none, in the column {name!r}. Give it one."
                panel.failures.add(lacking, message, name=[name] * len(lacking))
        panel.failures.require_any()
        effects = carried(self.effects, self._estimated_on(panel), sources)
        return EffectsOut(panel, effects.adjusted(), effects, self.period)

    def ahead(self, horizon: int, future: Table | None) -> Adjustment:
        panel, effects = self.panel.fork(), self.effects
        if future is not None:
            if not effects.terms.drivers.regressors:
                return super().ahead(horizon, future)
            panel = replace_future(panel, future, horizon)
            if panel.past is not self.panel.past:  # A new category needs a term of its own.
                wider = self._estimated_on(replace(panel, failures=self.panel.failures.copy()))
                effects = carried(effects, wider, np.arange(len(panel)))
        return replace(self, panel=panel, effects=effects)

    def _estimated_on(self, panel: Panel, facts: PoolFacts = WHOLE_TABLE) -> Effects:
        return Effects.of(panel, self.effects.terms.drivers, self.period, False, self.effects.n_jobs, facts)


@dataclass(frozen=True)
class Multiplied(Mapped):
    multipliers: Floats
    shifts: Floats

    def apply(self, values: Floats) -> Floats:
        return put_back(values, self.multipliers, self.shifts)


def put_back(values: Floats, multipliers: Floats, shifts: Floats) -> Floats:
    values *= multipliers
    if shifts.any():
        values += shifts * (multipliers - 1) * (multipliers > 0)
    return values


@dataclass(frozen=True, eq=False)
class Driven(Wrapper):
    out: EffectsOut
    coming: Coming

    @property
    def effects(self) -> Effects:
        return self.out.effects

    def predict(self, future: Future) -> Distribution:
        return Multiplied(
            self.inner.predict(future), self.coming.multipliers, self.coming.laid.series["shift"][:, None]
        )

    def baseline(self, future: Future) -> Distribution | None:
        if not self.effects.terms.drivers.named:
            return None
        return self._with(self.inner.predict(future), self._calendar_terms())

    def effect_columns(self) -> tuple[dict[str, Any], Ints]:
        return reporting.effects_columns(self.effects.terms, self.effects.priors, self.effects.found)

    def contributions(self, future: Future) -> dict[Hashable, Floats]:
        """What each driver adds to the mean, on top of the baseline and of those before it."""
        inner, kept, added = self.inner.predict(future), self._calendar_terms(), {}
        before = self._with(inner, kept).mean
        for driver, own in reporting.terms_by_driver(self.effects.terms).items():
            kept = kept | own
            after = self._with(inner, kept).mean
            added[driver], before = after - before, after
        return added

    def one_step(self, chosen: Mask) -> Floats:
        return self.out.restored(self.inner.one_step(chosen))

    def explained(self) -> Explained:
        multipliers, shifts = self.out.past_effects()
        return Explained(self.effects.terms.panel.values - shifts * (multipliers - 1) * (multipliers > 0), multipliers)

    def details(self) -> dict[str, Any]:
        details, terms, found = self.inner.details(), self.effects.terms, self.effects.found
        if (sought := terms.past.series["year"] > 0).any():
            calendar, has_year = terms.panel.calendar, sought & (np.abs(found.years - 1) > 1e-9).any(axis=1)
            year = np.where(calendar.seconds() == DAY, terms.past.series["year"], calendar.periods())
            details["period"] = np.maximum(details["period"], year * has_year)
            is_young = sought & (calendar.seconds() > DAY) & ~has_two_seasons(terms.panel.lengths, year)
            reasons = np.asarray(details.get("reason", ""), object)
            reasons = np.where(is_young & (reasons == ""), NO_SEASON[1], reasons)
            details["reason"] = np.where(has_year & np.isin(reasons, NO_SEASON), PART_OF_A_SEASON, reasons)
        if terms.drivers.named:
            coming = [column.reshape(len(terms.panel), -1) for column in self.coming.laid.columns]
            details["notes"] = notes(terms, found, coming, self.coming.meets_new_events | self._meets_unseen())
        return details

    def _calendar_terms(self) -> Mask:
        terms = self.effects.terms
        return np.append(np.zeros(len(terms.names), bool), terms.past.terms["family"] == MONTH_DAYS)

    def _meets_unseen(self) -> Mask:
        """The series whose future has a category or an event that their own history lacks."""
        effects, count = self.effects, len(self.effects.terms.names)
        unseen = np.zeros_like(effects.found.sizes)
        kinds = np.isin(self.coming.laid.terms["family"], (CATEGORIES, EVENTS))
        unseen[:, count:] = kinds & (effects.found.information[:, count:] == 0)
        marks = tasks.multipliers(self.coming.laid, unseen, np.ones_like(effects.found.years), effects.n_jobs)
        return marks.reshape(len(unseen), -1).max(axis=1) > 1

    def _with(self, inner: Distribution, kept: Mask) -> Distribution:
        laid = self.coming.laid
        multipliers = self.effects.multipliers(laid, kept).reshape(len(laid.series), -1)
        return Multiplied(inner, multipliers, laid.series["shift"][:, None])
