"""Wrap any method in the effects: it is fitted to the data without them, and its forecast is multiplied back."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.base.errors import invalid, option
from fastes.compose.effects import reporting, tasks
from fastes.compose.effects.drivers import Drivers
from fastes.compose.effects.families import CATEGORIES, EVENTS, MONTH_DAYS
from fastes.compose.effects.laid import Laid
from fastes.compose.effects.layout import Estimates, Priors
from fastes.compose.effects.notes import notes
from fastes.compose.effects.pooling import pool_priors
from fastes.compose.effects.terms import Terms, past_columns
from fastes.compose.effects.timelines import DAY
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.methods.blend.method import NO_SEASON
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Explained, Fitted, Method, Options, Places
from fastes.smoothing.seasons import holds_season

SHORTEST_DAILY = 60  # Days. With fewer, no day of the month has come twice.
PART_OF_A_SEASON = "It has fewer than two seasons of data, so only what it or its pool clearly show is used."


def with_effects(
    method: Method, drivers: Drivers, calendar: bool, fill: bool, panel: Panel, options: Options
) -> Fitted:
    """`calendar` lets the dates add their own terms, and `fill` is for a method that takes no missing value."""
    dated = np.zeros(len(panel), bool)
    if calendar and not options.periods:
        dated = _learns_calendar(panel) & ~options.calendar_is_out
    if not drivers.given and not dated.any():
        return method(panel, options)
    dated |= drivers.pool is not False
    effects = Effects.of(panel, drivers, options.period, dated, options.n_jobs)
    future = panel.future(options.horizon)
    coming, meets_new_events = effects.terms.coming(future)
    multipliers = effects.multipliers(coming).reshape(len(panel), -1)
    options = replace(options, calendar_is_out=options.calendar_is_out | dated, multipliers=multipliers)
    inner = method(effects.adjusted(fill), options)
    effects.require_plans(future, panel)
    return Driven(inner, effects, coming, meets_new_events, multipliers)


def _learns_calendar(panel: Panel) -> Mask:
    """Months and the like keep their place in the year, so a method can find their season once it has two years."""
    if not panel.calendar.has_dates:
        return np.zeros(len(panel), bool)
    steps, lengths, periods = panel.calendar.seconds(), panel.lengths, panel.calendar.periods()
    by_days = lengths >= SHORTEST_DAILY * np.where(steps < DAY, periods, 1)
    by_periods = (periods > 1) & (lengths > periods) & ((steps == 7 * DAY) | ~holds_season(lengths, periods))
    return np.where(steps <= DAY, by_days, by_periods) & panel.failures.ok


@dataclass(frozen=True, eq=False)
class Effects:
    terms: Terms
    priors: Priors
    found: Estimates
    n_jobs: int | None

    @classmethod
    def of(
        cls, panel: Panel, drivers: Drivers, period: int | None, with_calendar: Mask, n_jobs: int | None
    ) -> "Effects":
        panel = _without_excluded(panel, drivers)
        terms = Terms.of(panel, drivers, period, with_calendar)
        priors = tasks.no_priors(terms.past, 1) if drivers.pool is False else pool_priors(terms, n_jobs)
        return cls(terms, priors, tasks.estimate_all(panel.values, terms.past, priors, n_jobs), n_jobs)

    def adjusted(self, fill: bool = False) -> Panel:
        panel = self.terms.panel
        return replace(panel, values=tasks.adjusted(panel.values, self.terms.past, self.found, fill, self.n_jobs))

    def require_plans(self, future: Future, panel: Panel) -> None:
        """A series of `panel` fails if the future lacks one of its rows, unless it has ended."""
        if not self.terms.drivers.regressors:
            return
        listed = np.zeros((len(panel), future.horizon), bool) if future.listed is None else future.listed
        if len(series := panel.failures.among(~listed.all(axis=1) & ~panel.ended)):
            dates = panel.date_text(series, panel.lengths[series] + listed[series].argmin(axis=1))
            advice = f"Add that row to {option('future')}, or to the data with no value, or shorten the horizon."
            panel.failures.add(series, "has no row of regressors for {date}. " + advice, date=dates)

    def multipliers(self, laid: Laid, kept: Mask | bool = True) -> Floats:
        """With only the terms that are `kept`."""
        count = len(self.terms.names)
        numbers = laid.numbers.copy()
        numbers["closed"][:, ~np.broadcast_to(kept, len(self.terms))[:count]] = np.nan
        return tasks.multipliers(replace(laid, numbers=numbers), self.found.sizes * kept, self.found.years, self.n_jobs)


def _without_excluded(panel: Panel, drivers: Drivers) -> Panel:
    if drivers.exclude is None or panel.past is None:
        return panel
    if drivers.exclude in panel.past.categories:
        raise invalid("exclude", f"must name a column of 0 and 1, or True and False; {drivers.exclude!r} holds text.")
    (marks,) = past_columns(panel, (drivers.exclude,)).values()
    kept = replace(panel, values=np.where(np.abs(marks) > 0, np.nan, panel.values))
    if len(emptied := panel.failures.among(kept.counts() == 0)):
        panel.failures.add(emptied, f"has no value that is not excluded. Check {option('exclude')}.")
        rows = ranges(panel.offsets[emptied], panel.lengths[emptied])
        kept.values[rows] = panel.values[rows]  # Kernels take each series to be empty, or to start with a value.
    return kept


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
class Driven(Fitted):
    inner: Fitted
    effects: Effects
    coming: Laid
    meets_new_events: Mask
    multipliers: Floats | None = None  # Of all the terms, by series and coming step, if they are known already.

    def predict(self, future: Future) -> Distribution:
        inner = self.inner.predict(future)
        if self.multipliers is None:
            return self._with(inner, True)
        return Multiplied(inner, self.multipliers, self.coming.series["shift"][:, None])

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
        return put_back(self.inner.one_step(chosen), *self._past_effects())

    def outliers(self) -> Places:
        return self.inner.outliers()

    def explained(self) -> Explained:
        multipliers, shifts = self._past_effects()
        return Explained(self.effects.terms.panel.values - shifts * (multipliers - 1) * (multipliers > 0), multipliers)

    def details(self) -> dict[str, Any]:
        details, terms, found = self.inner.details(), self.effects.terms, self.effects.found
        if (sought := terms.past.series["year"] > 0).any():
            calendar, has_year = terms.panel.calendar, sought & (np.abs(found.years - 1) > 1e-9).any(axis=1)
            year = np.where(calendar.seconds() == DAY, terms.past.series["year"], calendar.periods())
            details["period"] = np.maximum(details["period"], year * has_year)
            is_young = sought & (calendar.seconds() > DAY) & ~holds_season(terms.panel.lengths, year)
            reasons = np.asarray(details.get("reason", ""), object)
            reasons = np.where(is_young & (reasons == ""), NO_SEASON[1], reasons)
            details["reason"] = np.where(has_year & np.isin(reasons, NO_SEASON), PART_OF_A_SEASON, reasons)
        if terms.drivers.named:
            coming = [column.reshape(len(terms.panel), -1) for column in self.coming.columns]
            details["notes"] = notes(terms, found, coming, self.meets_new_events | self._meets_unseen())
        return details

    def _past_effects(self) -> tuple[Floats, Floats]:
        """The multipliers and the shifts, beside the values; or one zero for no shifts."""
        past = self.effects.terms.past
        shifts, lengths = past.series["shift"], past.series["end"] - past.series["begin"]
        return self.effects.multipliers(past), shifts.repeat(lengths) if shifts.any() else np.zeros(1)

    def _calendar_terms(self) -> Mask:
        terms = self.effects.terms
        return np.append(np.zeros(len(terms.names), bool), terms.past.terms["family"] == MONTH_DAYS)

    def _meets_unseen(self) -> Mask:
        """The series whose future has a category or an event that their own history lacks."""
        effects, count = self.effects, len(self.effects.terms.names)
        unseen = np.zeros_like(effects.found.sizes)
        kinds = np.isin(self.coming.terms["family"], (CATEGORIES, EVENTS))
        unseen[:, count:] = kinds & (effects.found.information[:, count:] == 0)
        marks = tasks.multipliers(self.coming, unseen, np.ones_like(effects.found.years), effects.n_jobs)
        return marks.reshape(len(unseen), -1).max(axis=1) > 1

    def _with(self, inner: Distribution, kept: Mask | bool) -> Distribution:
        multipliers = self.effects.multipliers(self.coming, kept).reshape(len(self.coming.series), -1)
        return Multiplied(inner, multipliers, self.coming.series["shift"][:, None])
