"""The commands, their options and their help."""

from typing import Any

import click

import fastes
from fastes.base.errors import spelled_for_command
from fastes.cli import options, process
from fastes.cli.options import AXIS, FORMS, LEVELS, METHODS, QUANTILES, choice, count, path, unwrap_single

METHOD_HELP = ", ".join(options.METHOD_NAMES)
# How messages name a function, and the keywords of `read` that are no command's option.
OTHER_SPELLINGS = {
    "fastes.aggregate": "--aggregate (day, week, month, ...)",
    "flags": "--exclude or --censored",
    "groups": "--hierarchy, --by, --pool-by or --holidays",
}
EPILOG = """Files are read as people save them: CSV or other delimited text, gzip, Excel or Parquet; long, or with a
column for each series or period. A name of - is standard input or output. Without -o, a terminal gets the first rows
and a pipe gets all as CSV. Notes and errors go to standard error. An output replaces an earlier file whole or not at
all, and never one that the command reads.

\b
Exit status:
  0    done
  1    a fault in a file or a setting, or every series failed
  2    a mistyped command
  3    some series failed; they are named, and the others have their results
  130  stopped by Ctrl-C
"""


class Command(click.Command):
    """A command whose function only declares it. `running` does the work, and is imported when there is some."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.epilog = EPILOG

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, is_reading in ("Options", False), ("Reading the file (needed only when a message asks)", True):
            chosen = [each for each in self.get_params(ctx) if isinstance(each, options.ReadingOption) == is_reading]
            with formatter.section(title):
                formatter.write_dl(
                    [each.get_help_record(ctx) or ("", "") for each in chosen if isinstance(each, click.Option)]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = ["fastes", str(self.name), *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        given = {name: value for name, value in ctx.params.items() if value not in (None, ())}
        with spelled_for_command(self._spellings()), process.guarded():
            from fastes.cli import running

            running.run_command(str(self.name), given, ctx.meta["typed"])

    def _spellings(self) -> dict[str, str]:
        """Each option's longest flag, under its keyword and its other flags: backtest's `method` is --methods."""
        flags = {
            name: max(each.opts, key=len)
            for each in self.params
            if isinstance(each, click.Option)
            for name in (str(each.name), *(flag.lstrip("-") for flag in each.opts))
        }
        return flags | OTHER_SPELLINGS


@click.group(epilog=EPILOG, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(fastes.__version__, message="fastes %(version)s")
def main() -> None:
    """Forecast every series in a CSV, Excel or Parquet file by exponential smoothing.

    \b
    Examples:
      fastes forecast sales.xlsx --horizon 12 -o forecast.xlsx
      fastes backtest sales.xlsx --horizon 12
      fastes search sales.xlsx --horizon 12 --alpha 0.1:0.9:0.1
      fastes accuracy forecast.xlsx later-sales.xlsx
      fastes orders sales.xlsx --items stock.xlsx -o orders.xlsx

    fastes COMMAND --help describes each command, with its options and its results.
    """


@main.command(cls=Command)
@options.basics("the forecasts")
@click.option(
    "--layout", type=choice("long", "planner"), help="planner makes -o a workbook with periods across. Default: long."
)
@path("--report", help="Save totals, exceptions and charts as an .html page, or the planner's workbook as .xlsx.")
@path("--exceptions", help="Save what to look at, such as steps, stock-outs and dead items, the largest first.")
@path("--previous", help="The last plan, long or a workbook, for the report and the exceptions to compare with.")
@click.option("--title", help="What the report is called.")
@click.option("--unit", help="What the report's numbers count, such as cases.")
@path("--summary", help="Save what was done for each series, and why: ok, fallback, doubtful or failed.")
@path("--params", help="Use the winners that fastes search saved. Series that it lacks get the blend.")
@click.option("--level", type=LEVELS, help="The intervals in per cent, or none. Default: 80,95.")
@click.option("--quantiles", type=QUANTILES, help="Also give these quantiles, such as 0.1,0.5,0.9.")
@click.option(
    "--method", type=METHODS, callback=unwrap_single, help=f"{METHOD_HELP}. Several are averaged. Default: blend."
)
@click.option(
    "--total",
    type=options.parse_span,
    metavar="SPAN",
    help="Give sums over periods: all, the first N, or each week, month, quarter or year.",
)
@click.option(
    "--by",
    type=options.parse_sum_columns,
    metavar="COLUMNS",
    multiple=True,
    help="Give sums across series: by Family, or total.",
)
@options.forecast_settings
@options.future
@path("--effects", help="Save the size of the effect of each regressor, holiday and event, with a 95% interval.")
@options.jobs
@options.reading
def forecast(**_: Any) -> None:
    """Forecast each series, with intervals.

    The result has a row for each series and period: the id, the date, the mean as forecast, bounds such as
    forecast-lo-80, and quantiles such as forecast-q-10. With regressors, holidays or events, baseline is the mean
    without them. --total and --by give sums in its place, each with its start and end.

    Data larger than memory is a FILE that is a folder of Parquet files, with -o FOLDER/. That needs fastes[dask], and
    cannot have --aggregate, --hierarchy, --by, --layout, --plot, a report or exceptions.

    \b
    Examples:
      fastes forecast sales.csv --horizon 12
      fastes forecast sales.xlsx --horizon 12 -o forecast.xlsx --plot forecast.png
      fastes forecast erp.csv --horizon 8 --id Store --time Date --target Units
      fastes forecast orders.csv --horizon 6 --aggregate month
      fastes forecast sales.csv --horizon 28 --regressors Price,Promo --holidays US --pool-by Family
      fastes forecast sales.csv --horizon 12 --params leaderboard.csv
      fastes forecast sales.xlsx --horizon 12 --hierarchy Family -o plan.xlsx --layout planner --report plan.html
    """


@main.command(cls=Command)
@click.argument("file", metavar="SALES", type=click.Path(readable=False))
@path("--items", required=True, help="A row for each item, with its stock, lead time and target.")
@path("--arrivals", help="What is on order: the id, a Due date and a Quantity.")
@count("--review", help="The periods until the next order. Default: 1.")
@path("-o", "--output", help="Save the orders as .csv, .tsv, .xlsx or .parquet.")
@count("--horizon", help="How many periods ahead to forecast. Default: as many as the lead times need.")
@path("--params", help="Use the winners that fastes search saved. Series that it lacks get the blend.")
@click.option(
    "--method", type=METHODS, callback=unwrap_single, help=f"{METHOD_HELP}. Several are averaged. Default: blend."
)
@options.forecast_settings
@options.future
@count("--jobs", "n_jobs", help="How many cores to use. Default: all.")
@options.reading
def orders(**_: Any) -> None:
    """List what to order, and the service to expect.

    \b
    The columns of --items, after the id. Names like Stock and MOQ serve too:
      On hand       the units in stock after the last period of SALES
      Lead time     in periods: with 2, an order is on the shelf for the third.
                    Lead time (days) and the like are converted, rounding up
      Service       a target such as 95% for the chance that none goes short
      Fill rate     or a target for the share of demand that is met from stock
      Holding cost  or, with Shortage cost, those of one unit for one period
      Pack          optional: the order is a multiple of it
      Minimum       optional: the order is 0, or at least this
      Backorders    yes if unmet demand waits. By default sales are lost

    The result keeps the items' other columns, and adds the order and the date that it arrives. Then come the service,
    fill_rate, shortage and mean stock to expect from then until the next order arrives; shortage_before, the units
    that will go short before this one arrives; and a status with its reason. An item with a bad row or no forecast
    stays in the list as failed. One that needs a look, such as a dead item or one with an overdue arrival, is doubtful.

    \b
    Examples:
      fastes orders sales.csv --items stock.csv
      fastes orders sales.csv --items stock.xlsx --arrivals open-orders.xlsx --review 2 -o orders.xlsx
      fastes orders sales.csv --items stock.csv --censored "Sold out" --lifecycle launches.csv
    """


@main.command(cls=Command)
@options.basics("every past forecast beside what happened")
@click.option("--methods", "--method", type=METHODS, help=f"{METHOD_HELP}. Default: blend,naive.")
@path("--params", help="Also test the winners that fastes search saved, as the method params.")
@options.windows
@click.option("--level", type=LEVELS, help="Also score these intervals, such as 80,95.")
@click.option("--quantiles", type=QUANTILES, help="Also forecast these quantiles, such as 0.1,0.5,0.9.")
@options.forecast_settings
@options.jobs
@options.reading
def backtest(**_: Any) -> None:
    """Compare methods' accuracy and time on the past.

    It prints each method's errors over all series, and its seconds. wape and bias are in per cent of the volume, and a
    positive bias is a forecast that was too high. mase is the mean error over that of repeating the last season, in
    the training data. -o saves a row for each series, window and period, with the cutoff and a column for each method.

    FILE may be a folder of Parquet files, as for forecast.

    \b
    Examples:
      fastes backtest sales.csv --horizon 12
      fastes backtest sales.csv --horizon 12 --methods blend,ets,statsmodels
      fastes backtest sales.csv --horizon 4 --windows 8 -o rows.xlsx --plot backtest.png
    """


@main.command(cls=Command)
@click.argument("forecast", type=click.Path(readable=False))
@click.argument("file", metavar="ACTUALS", type=click.Path(readable=False))
@path("-o", "--output", help="Save the scores as .csv, .tsv, .xlsx or .parquet.")
@click.option(
    "--by", metavar="COLUMNS", multiple=True, help="Score groups, such as Family, or lag for the steps ahead."
)
@click.option("--overall", is_flag=True, default=None, help="Score all series together.")
@count("--period", help="The season's length, for the scale of MASE. Default: from the dates.")
@options.reading
def accuracy(**_: Any) -> None:
    """Score a saved forecast against what has happened since.

    FORECAST is a file that fastes forecast -o saved. ACTUALS is a later export, read with the same options as the
    forecast's data. A planner's workbook is scored as it now stands, with any overtyped numbers. A saved sum is scored
    once all its periods are in. New items, and those with no actuals, are named and left out.

    \b
    The result has a row for each series or group. A positive bias is too high:
      wape, bias              the plan's, in per cent of the volume
      wape-model, bias-model  for a workbook, the forecast's before any edit
      wape-naive, bias-naive  those of repeating the last actual
      mae, mase and the rest  the plan's, as in Python's fastes.accuracy

    \b
    Examples:
      fastes accuracy forecast.xlsx sales.xlsx
      fastes accuracy forecast.csv sales.csv --by Family,lag -o scores.xlsx
      fastes accuracy forecast.csv orders.csv --aggregate month --gaps zero --overall
    """


@main.command(cls=Command)
@options.basics("the leaderboard")
@path("--best", help="Save each series' winner, beside the naive forecast's score.")
@click.option("--alpha", type=AXIS, help="Smoothing of the level: 0.3, 0.1,0.5 or 0.1:0.9:0.1, both ends included.")
@click.option("--beta", type=AXIS, help="Smoothing of the trend.")
@click.option("--gamma", type=AXIS, help="Smoothing of the season.")
@click.option("--phi", type=AXIS, help="Damping of the trend; 1 is none.")
@path("--grid", help="A table of sets in place of those four: alpha, and any of the others, trend and seasonal.")
@click.option("--trend", type=FORMS, callback=unwrap_single, help="none, add, mul or a list. Default: none,add.")
@click.option(
    "--seasonal", type=FORMS, callback=unwrap_single, help="none, add, mul or a list. Default: all that suit the data."
)
@count("--period", help="The season's length. Default: from the dates.")
@options.windows
@click.option(
    "--metric",
    type=choice("mae", "mse", "rmse", "mape", "smape", "wape", "mase"),
    help="What to rank by. Default: mae.",
)
@click.option(
    "--top", type=options.parse_count_or_all, metavar="N", help="The sets kept for each series, or all. Default: 10."
)
@count("--refine", help="Rounds of finer grids around the leaders. Default: 0.")
@options.drivers
@click.option("--pool", is_flag=True, default=None, help="Rank sets over all series together.")
@click.option("--pool-by", metavar="COLUMN", help="Rank sets over each group of series. Needs --id.")
@click.option("--initial", type=choice("heuristic", "simple"), help="Initial states. Default: heuristic.")
@click.option(
    "--convention", type=choice("statsmodels", "winters", "ets"), help="What beta and gamma mean. Default: statsmodels."
)
@options.jobs
@options.reading
def search(**_: Any) -> None:
    """Rank smoothing parameters by their past accuracy.

    Every set is backtested on every series, and a parameter that you leave out gets a default range. The leaderboard
    has a row for each series and rank, with the set, its mean score over the windows, and a status: ok, diverged,
    unstable, runaway or failed.

    forecast --params takes the leaderboard or a --best file. They hold no effects and no reading options, so give it
    the same ones as the search. FILE may be a folder of Parquet files, as for forecast.

    \b
    Examples:
      fastes search sales.csv --horizon 4 --alpha 0.1:0.9:0.1 --trend none,add
      fastes search sales.csv --horizon 12 -o leaderboard.csv --plot grid.png
      fastes forecast sales.csv --horizon 12 --params leaderboard.csv
    """


@main.command("compile")
@click.option("--jobs", "n_jobs", type=click.IntRange(1), help="How many cores to use. Default: all.")
def compile_kernels(n_jobs: int | None) -> None:
    """Compile everything now, so that no later run waits.

    It fills the cache of compiled code for this kind of processor, as for a container's image. The cache is in
    NUMBA_CACHE_DIR if that is set, and otherwise beside the package or in your user cache folder.

    Exit status: 0 when done, and 1 if the cache cannot be written.

    \b
    Example:
      fastes compile --jobs 4
    """
    with process.guarded():
        from fastes.cli.warming import compile_all

        compile_all(n_jobs or -1)
