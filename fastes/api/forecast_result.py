"""`Forecast`: what every way of forecasting returns."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from fastes.base.arguments import Data, FilePath, Table
from fastes.report import formats, plots
from fastes.report.briefing import Briefing
from fastes.results.adjustment import Adjustment
from fastes.results.forecast_tables import ForecastTables
from fastes.results.method import Fitted
from fastes.results.postprocessing import Limits, Prediction, RequestedQuantiles

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Forecast(ForecastTables):
    """Forecasts with their intervals in `table`, and in `summary` what was done for each series, and why."""

    def orders(
        self, items: Table, arrivals: Table | None = None, review: int = 1, *, n_jobs: int | None = None
    ) -> pd.DataFrame:
        """How much of each item to order now, and the service to expect of that order.

        Parameters
        ----------
        items : table
            A row for each item, with its ids, `on_hand`, `lead_time` and a target. An order with a `lead_time` of 2 is
            on the shelf for step 3. The target is `service`, the chance that no demand goes short; `fill_rate`, the
            share of demand that is met from stock; or `holding_cost` with `shortage_cost`, each for one unit and step.
            Optional: `pack`, of which an order is a multiple; `minimum`, the least that can be ordered; and
            `backorders`, True if unmet demand waits and is not lost.
        arrivals : table, optional
            What is on order: the ids, the data's time column, and the `quantity` that is on the shelf for that step.
        review : int
            The steps until the next order. The horizon must reach each lead time plus this.
        n_jobs : int, optional
            The cores to use; by default all.

        Returns
        -------
        DataFrame
            A row for each item: its ids, the `order` and the date that it `arrives`. Then, for the `review` steps from
            that date, the expected `service`, `fill_rate`, `shortage` in units, and mean `stock` at the end of a step.
            An item with a bad row or no forecast has no numbers, and its `status` and `reason` say why.

        Examples
        --------
        >>> import fastes, pandas as pd
        >>> sales = pd.DataFrame({"unique_id": "tea", "ds": range(1, 21), "y": 10})
        >>> items = pd.DataFrame({"unique_id": ["tea"], "on_hand": 25, "lead_time": 2, "service": 0.95, "pack": 6})
        >>> fastes.forecast(sales, 4).orders(items)[["order", "arrives", "stock"]]
           order  arrives  stock
        0    6.0       23    1.0
        """
        from fastes.orders.ordering import orders_table  # A plain forecast need not load it.

        return orders_table(self.panel, self._distribution, items, arrivals, review, n_jobs)

    def report(
        self,
        path: FilePath,
        previous: "Forecast | Table | FilePath | None" = None,
        *,
        title: str | None = None,
        source: str | None = None,
        unit: str | None = None,
    ) -> None:
        """Save the forecast with its totals and exceptions, to hand on.

        Parameters
        ----------
        path : str or path
            A page to browse if it ends in .html, and the planner's workbook if in .xlsx.
        previous : Forecast, DataFrame or path, optional
            The last plan. Its large changes are exceptions, and a page compares every sum and series with it.
        title, source, unit : str, optional
            What the report is called, where its data came from, and what its numbers count.

        Returns
        -------
        None

        Examples
        --------
        >>> import tempfile
        >>> import fastes
        >>> result = fastes.forecast(fastes.datasets.skus(5), 8)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.report(f"{folder}/plan.html", title="Winter plan", unit="cases")
        """
        formats.writer_for(path)(Briefing(self, previous, title, source, unit), path)

    def plot(self, actual: Data | None = None, **options: Any) -> "Figure":
        """The history, fitted values, forecast and intervals, and `actual` if given. See `fastes.plot_forecast`."""
        return plots.plot_forecast(self, actual, **options)


def forecast_model(
    model: Fitted, ahead: Adjustment, horizon: int, requested: RequestedQuantiles, limits: Limits, period: int | None
) -> Forecast:
    """For a search or a fit, whose `model` is of the adjusted data."""
    prediction = Prediction.of(ahead.panel, ahead.around(model, horizon), horizon, requested, limits)
    ahead.panel.failures.report()
    return Forecast(prediction, period)
