"""The effects for a search or a fitted model, which learn the horizon and the future only when they forecast."""

from dataclasses import dataclass, replace

import numpy as np

from fastes.base.arguments import Table
from fastes.base.arrays import Floats, Ints, ranges
from fastes.compose.effects import tasks
from fastes.compose.effects.carrying import carried
from fastes.compose.effects.drivers import Drivers
from fastes.compose.effects.method import Driven, Effects, put_back
from fastes.compose.effects.multipliers import HIDDEN
from fastes.data import whole
from fastes.data.columns import with_future
from fastes.data.panel import Panel
from fastes.data.pools import Pools, pool_columns
from fastes.results.adjustment import Adjustment
from fastes.results.method import Fitted


def adjustment_for(panel: Panel, drivers: Drivers, period: int | None, n_jobs: int | None) -> Adjustment:
    if not drivers.given:
        return Adjustment(panel, panel)
    panel.failures.require_any()
    effects = _estimated(panel, drivers, period, n_jobs)
    return EffectsOut(panel, effects.adjusted(), effects, period)


def _estimated(panel: Panel, drivers: Drivers, period: int | None, n_jobs: int | None) -> Effects:
    """Only a pool brings in the calendar, since its series share their year."""
    return Effects.of(panel, drivers, period, np.full(len(panel), drivers.pool is not False), n_jobs)


@dataclass(frozen=True, eq=False)
class EffectsOut(Adjustment):
    effects: Effects
    period: int | None

    def learned_before(self, origins: Ints) -> Panel:
        panel, later = self.panel, self._held_out(origins)
        earlier = (panel.lengths - later) * panel.failures.ok
        train = panel.window(np.zeros_like(earlier), earlier)
        train.failures.ok &= earlier > 0
        effects, starts, values = self._estimated_on(train), panel.offsets[:-1], self.adjusted.values.copy()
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
            panel = with_future(panel, future, horizon)
            if panel.past is not self.panel.past:  # A new category needs a term of its own.
                wider = self._estimated_on(replace(panel, failures=self.panel.failures.copy()))
                effects = carried(effects, wider, np.arange(len(panel)))
        return replace(self, panel=panel, effects=effects)

    def around(self, inner: Fitted, horizon: int) -> Driven:
        future = self.panel.future(horizon)
        self.effects.require_plans(future, self.panel)
        return Driven(inner, self.effects, *self.effects.terms.coming(future))

    def restored(self, values: Floats) -> Floats:
        past = self.effects.terms.past
        return put_back(values, self.effects.multipliers(past), past.series["shift"].repeat(self.panel.lengths))

    def restored_paths(self, inner: Fitted, series: Ints, paths: Floats) -> Floats:
        coming = self.around(inner, paths.shape[-1]).coming
        multipliers = self.effects.multipliers(coming).reshape(len(self.panel), 1, -1)
        return put_back(paths, multipliers[series], coming.series["shift"][series, None, None])

    def _estimated_on(self, panel: Panel) -> Effects:
        return _estimated(panel, self.effects.terms.drivers, self.period, self.effects.n_jobs)

    def _held_out(self, origins: Ints) -> Ints:
        """The steps at each series' end to learn nothing from. A young series must not tell its pool of them."""
        panel = self.panel
        counts = (panel.lengths - origins) * panel.failures.ok
        if pools := Pools.of(panel, self.effects.terms.drivers.pool):
            most = np.zeros(len(pools), np.int64)
            np.maximum.at(most, pools.of_series, counts)
            most = whole.over_pools("held out", most, np.maximum)
            counts = np.minimum(most[pools.of_series], panel.lengths) * panel.failures.ok
        return counts
