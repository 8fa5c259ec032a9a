"""`forecast`: a table and a horizon in, forecasts with intervals out."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from fastes.api.calls import run_job, takes_options
from fastes.api.forecast_result import Forecast
from fastes.api.specification import Specification, unpack_method
from fastes.base.arguments import Data, Table
from fastes.base.checks import as_horizon
from fastes.base.display import pluralise
from fastes.base.errors import option
from fastes.base.parts import Parts
from fastes.data.calendars.table_facts import TableFacts
from fastes.data.dataframes import long_table
from fastes.data.failures import Failures, warn
from fastes.data.ids import match_ids
from fastes.data.jobs import Job, Outcome
from fastes.data.lifecycles import Donors
from fastes.data.panel import Panel
from fastes.effects.effects import find_pool_facts
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts


@takes_options(Specification)
def forecast(data: Data, horizon: int, **options: Any) -> Forecast:
    """Forecast every series `horizon` steps past its last row."""
    return run_job(ForecastJob, data, horizon, unpack_method(options))


class ForecastFacts(NamedTuple):
    table: TableFacts | None = None
    donors: Donors | None = None
    pools: PoolFacts = WHOLE_TABLE


class ForecastJob(Job):
    other_tables = "summary", "effects", "contributions", "fitted"

    def __init__(self, data: Data, horizon: int, **options: Any) -> None:
        self.data, self.horizon, self.spec = data, as_horizon(horizon), Specification(**options)
        reading = replace(self.spec.reading(data, self.horizon, self.spec.hierarchy_levels), may_skip=True)
        self.readings, self.pools = [reading], [self.spec.drivers.pool]

    def run(self, facts: ForecastFacts | None = None) -> Outcome:
        is_whole, facts = facts is None, facts or ForecastFacts()
        spec, panel = self.spec, self.read(facts)
        if is_whole and spec.future is not None:
            _warn_of_unknown_items(spec.future, panel)
        spec.requested_quantiles.check_size(len(panel), self.horizon)
        prediction = spec.predict(panel, self.horizon, facts.pools)
        result = partial(Forecast, prediction, spec.shortest_period, spec.hierarchy_levels)
        return Outcome(result, panel.failures, bool(panel.failures.ok.any()))

    def read(self, facts: ForecastFacts) -> Panel:
        return self.spec.read(self.data, self.readings[0], facts.table, facts.donors, adds_items=True)

    def find_facts(self, parts: Parts[Self]) -> ForecastFacts:
        spec, tables = self.spec, parts.map(attrgetter("data"))
        donors = spec.find_donors(tables)
        facts = ForecastFacts(spec.find_facts(tables, self.readings[0], donors, adds_items=True), donors)
        histories = parts.map(ForecastJob._history, facts)
        return facts._replace(pools=find_pool_facts(histories, spec.drivers, spec.shortest_period))

    def _history(self, facts: ForecastFacts) -> Panel:
        return self.spec.history(self.read(facts))


def _warn_of_unknown_items(future: Table, panel: Panel) -> None:
    if panel.ids is not None:
        ids = long_table(future, list(panel.ids), "future")[list(panel.ids)].drop_duplicates()
        if len(unknown := np.flatnonzero(match_ids(ids, panel.ids) < 0)):
            warn(
                f"There is no forecast for {pluralise(len(unknown), 'series')} that only {option('future')} has, such "
                f"as {Failures(ids).names(unknown[:1])[0]}. Say what a new item is like in {option('lifecycle', ...)}."
            )
