"""The effects that were estimated for a panel: its terms, their priors and their sizes."""

from dataclasses import dataclass, replace

import numpy as np

from fastes.base.arrays import Floats, Mask, ranges
from fastes.base.errors import invalid, option
from fastes.base.parts import Parts
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.effects import tasks
from fastes.effects.drivers import Drivers
from fastes.effects.laid import Laid
from fastes.effects.layout import Estimates, Priors
from fastes.effects.placing import place_alone
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts, pooled_terms, summarise_pools
from fastes.effects.terms import Surveyed, Terms, past_columns


@dataclass(frozen=True, eq=False)
class Effects:
    terms: Terms
    priors: Priors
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
    ) -> "Effects":
        """`with_calendar` marks the series whose dates add terms of their own, as they do in any pool."""
        panel = _without_excluded(panel, drivers)
        if drivers.pool is False:
            surveyed = Surveyed.of(place_alone(panel, drivers, period, np.broadcast_to(with_calendar, len(panel))))
            terms = Terms.of(surveyed, surveyed.sums())
            priors = tasks.no_priors(terms.past, 1)
        else:
            terms, priors = pooled_terms(panel, drivers, period, facts, n_jobs)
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


def find_pool_facts(panels: Parts[Panel], drivers: Drivers, period: int | None) -> PoolFacts:
    """What `Effects.of` must be told, to give each of these panels the effects that it has in the whole table."""
    if drivers.pool is False:
        return WHOLE_TABLE
    return summarise_pools(panels.map(_without_excluded, drivers), drivers, period)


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
