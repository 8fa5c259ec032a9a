"""`forecast`: a table and a horizon in, forecasts with intervals out."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, Self

from fastes.api.calls import run_job, takes_options
from fastes.api.forecast_result import Forecast
from fastes.api.specification import Specification, unpack_method
from fastes.base.arguments import Data
from fastes.base.checks import as_horizon
from fastes.base.parts import Parts
from fastes.data.calendars.table_facts import TableFacts
from fastes.data.jobs import Job, Outcome
from fastes.data.panel import Panel
from fastes.data.reading import find_facts, read_panel
from fastes.effects.effects import find_pool_facts
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts


@takes_options(Specification)
def forecast(data: Data, horizon: int, **options: Any) -> Forecast:
    """Forecast every series `horizon` steps past its last row."""
    return run_job(ForecastJob, data, horizon, unpack_method(options))


class ForecastFacts(NamedTuple):
    table: TableFacts | None = None
    pools: PoolFacts = WHOLE_TABLE


class ForecastJob(Job):
    other_tables = "summary", "effects", "contributions", "fitted"

    def __init__(self, data: Data, horizon: int, **options: Any) -> None:
        self.data, self.horizon, self.spec = data, as_horizon(horizon), Specification(**options)
        reading = replace(self.spec.reading(data, self.horizon, self.spec.hierarchy_levels), may_skip=True)
        self.readings, self.pools = [reading], [self.spec.drivers.pool]

    def run(self, facts: ForecastFacts | None = None) -> Outcome:
        facts = facts or ForecastFacts()
        spec, panel = self.spec, self.read(facts.table)
        spec.requested_quantiles.check_size(len(panel), self.horizon)
        prediction = spec.predict(panel, self.horizon, facts.pools)
        result = partial(Forecast, prediction, spec.shortest_period, spec.hierarchy_levels)
        return Outcome(result, panel.failures, bool(panel.failures.ok.any()))

    def read(self, facts: TableFacts | None) -> Panel:
        return read_panel(self.data, self.readings[0], self.spec.future, facts)

    def find_facts(self, parts: Parts[Self]) -> ForecastFacts:
        table = find_facts(parts.map(attrgetter("data")), self.readings[0], self.spec.future is not None)
        pools = find_pool_facts(parts.map(ForecastJob.read, table), self.spec.drivers, self.spec.shortest_period)
        return ForecastFacts(table, pools)
