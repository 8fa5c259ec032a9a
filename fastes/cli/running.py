"""What each command does: check the destinations, read, call the API, save, and show. `settings` go to the API."""

from typing import Any

import click
import numpy as np
import pandas as pd

import fastes
from fastes.cli import outputs
from fastes.cli.drivers import load, unlisted
from fastes.cli.forecasting import forecast as forecast
from fastes.cli.inputs import Source, saved_sets
from fastes.cli.process import plain_warnings, say
from fastes.cli.scoring import accuracy as accuracy
from fastes.data import whole
from fastes.files.cells import fold
from fastes.report import plots

SEEN_BY_SEARCH = "If the search saw these windows, its winners look better here than they will be on new data."


def backtest(
    source: Source, output: str | None = None, plot: str | None = None, params: str | None = None, **settings: Any
) -> None:
    outputs.check([source.file, params, settings.get("events")], [output], plot)
    data, columns, settings = load(source, settings)
    if params is not None:
        settings["params"] = saved_sets(params, columns)
        say(SEEN_BY_SEARCH)
    rows = backtest_with_sets(data, **settings, **columns)
    with plain_warnings():  # A measure that is undefined for a series does not make that series a failure.
        scores = fastes.accuracy(rows, overall=True)
    outputs.save(rows, output)
    if plot is not None:
        outputs.save_picture(plots.plot_backtest(rows), plot)
    if output != "-":
        outputs.show(by_measure(scores) if outputs.is_terminal() else scores)


def backtest_with_sets(data: pd.DataFrame, params: pd.DataFrame | None = None, **settings: Any) -> pd.DataFrame:
    """Saved sets come as an argument of their own, so that a folder of them is cut along with the data."""
    if params is not None:
        settings["methods"] = [params, *settings.get("methods", ("blend", "naive"))]
    return fastes.backtest(data, **settings)


def search(
    source: Source,
    output: str | None = None,
    plot: str | None = None,
    best: str | None = None,
    grid: str | None = None,
    pool_by: str | None = None,
    **settings: Any,
) -> None:
    outputs.check([source.file, grid, settings.get("events")], [output, best], plot)
    if pool_by is not None:
        _read_groups(source, pool_by)
        settings["pool_by"] = pool_by
    data, columns, settings = load(source, settings)
    if grid is not None:
        settings["grid"] = saved_sets(grid, {})
    if settings.get("top") == "all":
        settings["top"] = None
    found = fastes.grid_search(data, **unlisted(settings, "trend", "seasonal"), **columns)
    say("".join(f"{part}. " for part in str(found).splitlines()[:2]).strip())
    board, winners = reusable(found, settings.get("period"), pool_by is not None), found.best
    outputs.save(board, output)
    outputs.save(winners, best)
    if plot is not None:
        outputs.save_picture(found.plot(), plot)
    if output is None and best != "-":
        outputs.show(found.leaderboard if outputs.is_terminal() else board)


def _read_groups(source: Source, column: str) -> None:
    """A leaderboard lists each group's sets under its series, so the groups come in as one more id column."""
    if not (ids := source.reading.get("id_col")):
        raise click.UsageError("--pool-by needs --id, the column that names the series.")
    if fold(column) not in map(fold, ids):
        source.reading["id_col"] = (column, *ids)


def reusable(found: "fastes.Search", period: int | None, by_group: bool) -> pd.DataFrame:
    """The leaderboard, with all that `forecast --params` needs in each row."""
    board, best, ids = found.leaderboard, found.best, found.panel.ids
    periods = found.panel.periods(period)
    if by_group and ids is not None and found.labels is not None:  # Parameters are looked up by series.
        board = ids.merge(board, how="left", on=list(found.labels))
    firsts = board["rank"].to_numpy() == 1
    if firsts.sum() == len(periods):
        periods = periods[firsts.cumsum() - 1]
    else:  # One pool. If its series differ in period, an empty cell lets each keep its own.
        distinct = whole.union("periods", np.unique(periods[best["status"] != "failed"]).tolist())
        periods = np.full(len(board), distinct[0] if len(distinct) == 1 else np.nan)
    board = board.assign(convention=best["convention"].iloc[0], initial=best["initial"].iloc[0])
    board.insert(list(board).index("alpha"), "period", np.where(board["seasonal"].isin(["add", "mul"]), periods, 1))
    return board


def by_measure(scores: pd.DataFrame) -> pd.DataFrame:
    """There are more measures than fit across a terminal."""
    return scores.set_index("method").T.rename_axis(index="measure", columns=None).reset_index()
