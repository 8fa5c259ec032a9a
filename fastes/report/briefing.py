"""What a page or a workbook is made from. One command may save both and the exceptions, so they are found once."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastes.results.forecast_tables import ForecastTables

if TYPE_CHECKING:
    from fastes.results.review.previous import Previous


@dataclass(frozen=True)
class Briefing:
    """The fields are as in `Forecast.report`."""

    result: ForecastTables
    previous: Any = None
    title: str | None = None
    source: str | None = None
    unit: str | None = None

    @cached_property
    def last_plan(self) -> "Previous | None":
        from fastes.results.review.previous import Previous  # A plain forecast need not load it.

        return None if self.previous is None else Previous.of(self.previous, self.result.panel, self.result.horizon)

    @cached_property
    def exceptions(self) -> pd.DataFrame:
        return self.result.exceptions(self.last_plan)
