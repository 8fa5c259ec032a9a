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
    """What `forecast`, `Search.forecast` and `Fit.forecast` return.

    Attributes
    ----------
    table : DataFrame
        A row for each series and step: the ids, the time, the mean `forecast`, bounds such as `forecast-lo-80` and
        `forecast-hi-80`, and quantiles such as `forecast-q-10`. With regressors, holidays or events, `baseline` is the
        mean without them. The blend and the intermittent methods give counts whole bounds and quantiles, so their
        mean can lie outside a narrow interval. A single series has no id column.
    horizon : int
        The steps that were forecast.
    levels : list
        The coverage of each interval, in per cent.
    hierarchy : list
        The columns of each level that was reconciled, the grand total first.
    id_columns : list
        The names of the tables' id columns.

    Examples
    --------
    >>> print(fastes.forecast([3, 5, 4, 6], 2, method="naive", level=80))
    Forecast of 1 series, 2 steps ahead
     ds  forecast  forecast-lo-80  forecast-hi-80
      4         6         3.78029         8.21971
      5         6         2.86085         9.13915
    """

    def orders(
        self, items: Table, arrivals: Table | None = None, review: int = 1, *, n_jobs: int | None = None
    ) -> pd.DataFrame:
        """How much of each item to order now, and the service to expect of that order.

        The stock is played forward through fixed scenarios of demand, so an item gets the same order on every run. Lead
        times are taken as certain. There are no warehouses, costs per order or shelf lives.

        Parameters
        ----------
        items : table
            A row for each item, with its ids, `on_hand`, `lead_time` and a target. Other columns are ignored.

            - `on_hand`: the stock after the last step of the data. Units that are owed make it negative.
            - `lead_time`: in whole steps. With 2, an order is on the shelf for step 3.
            - `service`: a target such as 0.95 for the chance that no demand goes short.
            - `fill_rate`: a target for the share of demand that is met from stock. Given both, both are reached.
            - `holding_cost` with `shortage_cost`: the target of a row that has neither. The first is for a unit left at
              the end of a step. The second is for a lost sale, or for each step that a unit is owed. Forecast some ten
              steps beyond the lead time, so that a fading item is not overstocked.
            - `pack`, `minimum`: optional. The order is a multiple of the first, and either 0 or at least the second.
            - `backorders`: True if unmet demand waits. By default sales are lost.
        arrivals : table, optional
            What is on order: the ids, the data's time column and a `quantity`, which is on the shelf for the whole step
            in which its date falls. One that is overdue counts for the first step.
        review : int, default 1
            The steps until the next order. The horizon must reach each lead time plus this.
        n_jobs : int, optional
            The cores to use. By default all.

        Returns
        -------
        DataFrame
            A row for each item: its ids, the `order` and the date that it `arrives`. Then, for the `review` steps from
            that date, the expected `service`, `fill_rate`, `shortage` in units, and mean `stock` at the end of a step.
            `shortage_before` is the units that will go short before that date. Last are `status` and `reason`. An item
            with a bad row or no forecast has `"failed"`, and no numbers. It is `"doubtful"` if its forecast is, or if
            an arrival is overdue. So is an order for an item that has stopped selling, has only one or two values,
            ends before the others, or will be delisted before its minimum is sold.

        Examples
        --------
        >>> sales = pd.DataFrame({"unique_id": "tea", "ds": range(1, 21), "y": 10})
        >>> items = pd.DataFrame({"unique_id": ["tea"], "on_hand": 25, "lead_time": 2, "service": 0.95, "pack": 6})
        >>> fastes.forecast(sales, 4, method="mean").orders(items)[["order", "arrives", "stock"]]
           order  arrives  stock
        0    6.0       23    1.0
        """
        from fastes.orders.ordering import orders_table  # A plain forecast need not load it.

        return orders_table(self, items, arrivals, review, n_jobs)

    def report(
        self,
        path: FilePath,
        previous: "Forecast | Table | FilePath | None" = None,
        *,
        title: str | None = None,
        source: str | None = None,
        unit: str | None = None,
    ) -> None:
        """Save the forecast with its totals and exceptions, as a page to browse or as the planner's workbook.

        **The page** needs `fastes[report]`. It is one file that uses no network. For each sum and series it shows the
        history and forecast, what changed, the exceptions, and what makes the forecast. To stay under 10 MB it holds at
        most 6,000 of them, the largest and those with the largest exceptions. Totals always cover all series.

        **The workbook** needs `fastes[excel]`. It holds every series, with periods across, on these sheets:

        - Forecast: the ids and descriptions, the recent history and the forecast, which a planner may overtype.
        - Intervals, Totals: the bounds and quantiles, and the sums. There are no formulas, so they do not follow edits.
        - Exceptions, Summary: those tables.
        - Model, About: the forecast before any edit, and a guide.

        `previous` and the command `fastes accuracy` read a workbook as it was last saved. Its rows may be sorted, added
        or deleted, and columns added. A forecast that does not fit in Excel's rows or columns is refused.

        The sums are the levels of the hierarchy, or else the id and group columns that have few enough values.

        Parameters
        ----------
        path : str or path
            Ends in .html for the page, or in .xlsx for the workbook.
        previous : Forecast, table or path, optional
            The last plan. Its large changes are exceptions, and a page compares every sum and series with it.
        title, source, unit : str, optional
            What the report is called, where its data came from, and what its numbers count.

        Examples
        --------
        >>> result = fastes.forecast(fastes.datasets.skus(5), 8)
        >>> result.report("plan.html", title="Winter plan", unit="cases")
        >>> result.report("plan.xlsx")
        """
        formats.writer_for(path)(Briefing(self, previous, title, source, unit), path)

    def plot(self, actual: Data | None = None, **options: Any) -> "Figure":
        """Draw the history, the fitted values, the forecast and its intervals.

        Parameters
        ----------
        actual : table, Series or list, optional
            What happened, as in `plot_forecast`.
        **options : optional
            As in `plot_forecast`: `series`, `history`, `fitted`, `figsize`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> fastes.forecast(fastes.datasets.air_passengers(), 12).plot(history=48).savefig("forecast.png")
        """
        return plots.plot_forecast(self, actual, **options)


def forecast_model(
    model: Fitted, ahead: Adjustment, horizon: int, requested: RequestedQuantiles, limits: Limits, period: int | None
) -> Forecast:
    """For a search or a fit, whose `model` is of the adjusted data."""
    prediction = Prediction.of(ahead.panel, ahead.around(model, horizon), horizon, requested, limits)
    ahead.panel.failures.report()
    return Forecast(prediction, period)
