"""The commands on a folder of Parquet files, which they work through a part at a time and save as folders."""

import inspect
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import click
import pandas as pd

import fastes
from fastes.api.scoring import method_columns
from fastes.base.display import counted
from fastes.base.errors import option
from fastes.base.extras import extra
from fastes.cli import drivers, forecasting, outputs, running
from fastes.cli.folder_inputs import Inputs, on_history
from fastes.cli.inputs import Source
from fastes.cli.process import on_interrupt, say
from fastes.files.writing import SUFFIXES
from fastes.partitioned.jobs import ACROSS_PARTS, Job
from fastes.partitioned.saving import Saver, check_destinations, drafts_for

VERBS = {"forecast": "forecast", "backtest": "backtest", "search": "grid_search"}
DOING = {"forecast": "Forecasting", "backtest": "Backtesting", "search": "Searching"}
TABLES = "output", "summary", "effects", "best"
OWN_OPTIONS = {*TABLES, "total", "pool_by", "scheduler"}


def run(command: str, source: Source, **settings: Any) -> None:
    verb = getattr(fastes, VERBS[command])
    _check(verb, settings)
    paths = {name: settings.pop(name) for name in TABLES if name in settings}
    check_destinations(list(paths.values()), [source.file, *filter(None, map(settings.get, ("params", "future")))])
    tables, remarks = _tables(command, settings, paths)
    workers = _workers(settings.pop("scheduler", None), settings.pop("n_jobs", None))
    with _stoppable(), drafts_for(paths) as drafts, workers:
        inputs = Inputs(
            source, drivers.unlisted(settings, "method", "trend", "seasonal"), command, drafts["output"].parent
        )
        has_plan = command == "forecast" and "regressors" in settings and "future" not in settings
        job = Job(verb if has_plan else partial(on_history, verb), inputs.settings)
        rows, found = Saver(job, tables, remarks, drafts).run(inputs.data, inputs.sides, DOING[command])
    if command == "forecast":
        _mention(sum(found, Counter()), source.gaps)
    for name, path in paths.items():
        say(f"Wrote {counted(rows[name], 'row')} to {path}.")
    if command == "backtest":
        scores = _overall(found)
        outputs.show(running.by_measure(scores) if outputs.is_terminal() else scores)


def _check(verb: Callable[..., Any], settings: dict[str, Any]) -> None:
    for name in settings.keys() & {"hierarchy", "by"}:
        raise click.UsageError(f"{option(name)} {ACROSS_PARTS} Give one file, and an -o FILE.")
    for name in settings.keys() - OWN_OPTIONS - inspect.signature(verb).parameters.keys():
        raise click.UsageError(
            f"{option(name)} needs the whole result in memory, so it is not for folders. Run it on one of the files."
        )
    if "output" not in settings:
        raise click.UsageError("Data in parts is saved in parts. Name a folder for them: -o FOLDER/.")
    for name in settings.keys() & TABLES:
        if settings[name] == "-" or settings[name].lower().endswith(SUFFIXES):
            raise click.UsageError(
                f"{option(name, settings[name])} names one file, but data in parts is saved as a folder of Parquet "
                f"files. Name a folder, such as {name}/."
            )
    if "effects" in settings and not settings.keys() & {"regressors", "holidays", "events"}:
        raise click.UsageError("--effects needs --regressors, --holidays or --events.")
    if "scheduler" in settings and "n_jobs" in settings:
        raise click.UsageError("--jobs is for this machine. A cluster uses all its workers' threads.")


def _tables(
    command: str, settings: dict[str, Any], paths: dict[str, str]
) -> tuple[dict[str, Any], Callable[[Any], Any]]:
    """How to get each table from a part's result, and what else to learn from it."""
    tables: dict[str, Any] = {name: attrgetter(name) for name in paths}
    if command == "backtest":
        return {"output": pd.DataFrame}, _errors
    if command == "search":
        board = partial(running.reusable, period=settings.get("period"), by_group="pool_by" in settings)
        return tables | {"output": board}, type
    main = methodcaller("total", **settings.pop("total")) if "total" in settings else attrgetter("table")
    return tables | {"output": main}, partial(_doubts, "summary" in paths)


@contextmanager
def _workers(scheduler: str | None, n_jobs: int | None) -> Iterator[None]:
    import dask
    from joblib import effective_n_jobs

    from fastes.base.parallel import check_jobs

    if scheduler is None:
        check_jobs(n_jobs)
        with dask.config.set(scheduler="threads", num_workers=effective_n_jobs(n_jobs or -1)):
            yield
        return
    distributed = extra("distributed", "dask", "A cluster")
    try:
        client = distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No scheduler answers at {scheduler}: {error}. Check the address, and that it runs."
        ) from error
    with client:
        if not client.nthreads():
            say("The cluster has no worker yet. Waiting for one.")
        try:
            yield
        except distributed.KilledWorker as error:
            raise ValueError("Several workers died on one part. Give each 500 MB of memory for each thread.") from error


@contextmanager
def _stoppable() -> Iterator[None]:
    """Live long enough to remove the drafts. Then die of the signal, without waiting for the parts that are running."""

    def stop(number: int, _: Any) -> None:
        raise KeyboardInterrupt(number)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        with on_interrupt(stop):
            yield
    except KeyboardInterrupt as interrupt:
        signal.signal(signal.SIGTERM, before)
        for number in interrupt.args:
            signal.raise_signal(number)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def _doubts(has_summary: bool, result: "fastes.Forecast") -> Counter[str]:
    statuses = result.summary["status"].value_counts().to_dict() if has_summary else {}
    return Counter({**statuses, "absent": int(result.panel.absent.sum())})


def _mention(counts: Counter[str], gaps: str | None) -> None:
    for status, what in forecasting.DOUBTS:
        if counts[status]:
            say(f"{counted(counts[status], 'series')} {what} (see --summary).")
    forecasting.mention_absent(counts["absent"], gaps)


def _errors(rows: Any) -> pd.DataFrame:
    """By method: the sum of each measure over the series, and how many have it. All are scored on the same rows."""
    target, seconds = rows.history[0].names.target, pd.Series(rows.attrs["seconds"])
    lacking = rows[method_columns(list(seconds.index))].isna()
    alike = rows.assign(**{target: rows[target].mask(lacking.loc[:, ~lacking.all()].any(axis=1))})
    by_method = fastes.accuracy(alike).drop(columns=rows.history[0].names.keys).groupby("method", sort=False)
    return pd.concat({"sum": by_method.sum().assign(seconds=seconds), "count": by_method.count()}, axis=1)


def _overall(parts: list[pd.DataFrame]) -> pd.DataFrame:
    totals = pd.concat(parts).groupby("method", sort=False).sum()
    means = totals["sum"].drop(columns="seconds") / totals["count"]
    return means.assign(seconds=totals["sum", "seconds"]).reset_index()
