"""The commands on a folder of Parquet files, which they work through a part at a time and save as folders."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import click
import pandas as pd

import fastes
from fastes.base.display import counted
from fastes.base.errors import option
from fastes.cli import folder_scores, outputs, running
from fastes.cli.drivers import check_effects, unlisted
from fastes.cli.folder_inputs import Inputs
from fastes.cli.folder_verbs import on_history
from fastes.cli.folder_workers import stoppable, workers
from fastes.cli.forecasting import DOUBTS, mention_absent
from fastes.cli.inputs import Source
from fastes.cli.process import say
from fastes.data.failures import warn
from fastes.files.writing import SUFFIXES
from fastes.partitioned.drafts import check_destinations, drafts_for
from fastes.partitioned.jobs import ACROSS_PARTS, Job
from fastes.partitioned.saving import Saver

TABLES = "output", "summary", "effects", "best"
ONE_FILE = "Run it on one of the files, with an -o FILE."
REFUSED = {
    "hierarchy": f"{ACROSS_PARTS} Give the data as one file, with an -o FILE.",
    "by": f"{ACROSS_PARTS} Give the data as one file, or sum the saved forecasts, which gives no intervals.",
    "layout": "arranges one file, but data in parts is saved as a folder of long tables. Leave it out.",
    "report": f"shows all the series and their sums in one file, so it needs them all in memory. {ONE_FILE}",
    "exceptions": f"weighs each series against the whole table, so it needs them all in memory. {ONE_FILE}",
    "previous": f"serves the exceptions and the report, which need all the series in memory. {ONE_FILE}",
    "plot": f"chooses among all the series, so it needs them all in memory. {ONE_FILE}",
}
Getter = Callable[[Any], Any]


def run(command: str, source: Source, **settings: Any) -> None:
    if command not in COMMANDS:
        raise click.UsageError(f"{command} reads and writes files, not folders. Name one of the files.")
    _check(settings)
    COMMANDS[command](source, settings)


def _forecast(source: Source, settings: dict[str, Any]) -> None:
    table = methodcaller("total", **settings.pop("total")) if "total" in settings else attrgetter("table")
    has_own_plan = "regressors" in settings and "future" not in settings
    verb = fastes.forecast if has_own_plan else partial(on_history, fastes.forecast)
    doubts = partial(_doubts, "summary" in settings)
    counts = sum(_save(verb, source, settings, table, doubts, "Forecasting"), Counter[str]())
    for status, what in DOUBTS:
        if counts[status]:
            say(f"{counted(counts[status], 'series')} {what} (see --summary).")
    mention_absent(counts["absent"], source.gaps)


def _backtest(source: Source, settings: dict[str, Any]) -> None:
    if "params" in settings:
        say(running.SEEN_BY_SEARCH)
    verb = partial(on_history, running.backtest_with_sets)
    scores = folder_scores.overall(_save(verb, source, settings, pd.DataFrame, folder_scores.sums_of, "Backtesting"))
    outputs.show(running.by_measure(scores) if outputs.is_terminal() else scores)


def _search(source: Source, settings: dict[str, Any]) -> None:
    board = partial(running.reusable, period=settings.get("period"), by_group="pool_by" in settings)
    _save(partial(on_history, fastes.grid_search), source, settings, board, None, "Searching", lists_pools=True)


COMMANDS = {"forecast": _forecast, "backtest": _backtest, "search": _search}


def _save(
    verb: Callable[..., Any],
    source: Source,
    settings: dict[str, Any],
    output: Getter,
    remarks: Getter | None,
    doing: str,
    lists_pools: bool = False,
) -> list[Any]:
    """Save what `output` takes from each part's result, and the other tables asked for. Returns the parts' remarks."""
    paths = {name: settings.pop(name) for name in TABLES if name in settings}
    tables = {name: output if name == "output" else attrgetter(name) for name in paths}
    check_destinations(paths.values(), [source.file, *(settings[name] for name in {"params", "future"} & {*settings})])
    crew = workers(settings.pop("scheduler", None), settings.pop("n_jobs", None))
    with stoppable(), drafts_for(paths) as drafts, crew:
        settings = unlisted(settings, "method", "trend", "seasonal")
        inputs = Inputs(source, settings, lists_pools, scratch=drafts["output"].parent)
        saver = Saver(Job(verb, inputs.settings), tables, remarks, drafts)
        with warnings.catch_warnings(action="ignore", category=fastes.SeriesWarning):  # Each part would have its own.
            saved = saver.run(inputs.data, inputs.sides, doing)
    if saved.tally.causes:
        warn(str(saved.tally))
    for name, path in paths.items():
        say(f"Wrote {counted(saved.rows[name], 'row')} to {path}.")
    return saved.remarks


def _check(settings: dict[str, Any]) -> None:
    for name in _given(settings, REFUSED):
        raise click.UsageError(f"{option(name)} {REFUSED[name]}")
    if "output" not in settings:
        raise click.UsageError("Data in parts is saved in parts. Name a folder for them: -o FOLDER/.")
    for name in _given(settings, TABLES):
        if settings[name] == "-" or settings[name].lower().endswith(SUFFIXES):
            raise click.UsageError(
                f"{option(name, settings[name])} names one file, but data in parts is saved as a folder of Parquet "
                f"files. Name a folder, such as {name}/."
            )
    if "effects" in settings:
        check_effects(settings)
    if "scheduler" in settings and "n_jobs" in settings:
        raise click.UsageError("--jobs is for this machine. A cluster uses all its workers' threads.")


def _given(settings: dict[str, Any], names: Collection[str]) -> list[str]:
    return [name for name in names if name in settings]


def _doubts(has_summary: bool, result: "fastes.Forecast") -> Counter[str]:
    statuses = result.summary["status"].value_counts().to_dict() if has_summary else {}
    return Counter({**statuses, "absent": int(result.panel.absent.sum())})
