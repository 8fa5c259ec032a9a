"""What `forecast`, `backtest` and `search` do: read their inputs, call the library, say what is of note, and save.

Each is written once, for a file and for a folder. Options that need the whole result, such as a picture or a report,
are refused for a folder before it is read.
"""

import os
import shlex
from collections import Counter
from dataclasses import fields
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple, TypeVar

import click
import numpy as np
import pandas as pd

import fastes
from fastes.base.display import pluralise
from fastes.base.errors import import_extra, option
from fastes.cli import outputs
from fastes.cli.inputs import INPUT_FILES, NO_ID, FileData, Getter, InputData, Options, Run, Source, read_saved_forecast
from fastes.cli.keywords import read_inputs
from fastes.cli.outputs import Outputs
from fastes.cli.process import plain_warnings, say
from fastes.files.request import OpenQuestions
from fastes.files.sheets import refuse_url
from fastes.report import plots
from fastes.report.briefing import Briefing

Group = TypeVar("Group", Source, Outputs)

NOTE_WORDINGS = {
    "fallback": "needed a fallback",
    "doubtful": "got a doubtful forecast",
    "effects": "got a note on the effects",
}


def run_command(command: str, given: Options, typed: list[str]) -> None:
    """If the file leaves questions open, the error ends with the `typed` command and the likeliest answers."""
    for name in given.keys() & {"file", "forecast", *INPUT_FILES, *(each.name for each in fields(Outputs))}:
        refuse_url(given[name])
    try:
        _run_command(command, given)
    except OpenQuestions as error:
        if error.times is None and "count" in (each.keyword for each in error.questions):
            raise  # It is no log, so its values are missing, and a count would be 1 on every date.
        lines, words = [str(error)], [*typed]
        for keyword, answer, _ in error.questions:
            words += ["--count"] if keyword == "count" else [option(keyword), *(answer or [NO_ID])]
        if "freq" not in given and error.times is not None:
            lines.append("The rows are a log, so name the period to add them up by with --aggregate.")
            words += ["--aggregate", _suggest_period(error.times)]
        raise ValueError("\n".join([*lines, "For example:", f"  {shlex.join(words)}"])) from error


def _suggest_period(times: pd.Index) -> str:
    if times.dtype.kind != "M":
        return "1"
    return "month" if (times.max() - times.min()).days > 180 else "day"


def _run_command(command: str, given: Options) -> None:
    """Set apart the options that only the command line has. The others are for the function."""
    source, options = _take_options(Source, given)
    is_folder = _is_folder(source, given.get("output", ""))
    if command == "accuracy":
        if is_folder:
            raise click.UsageError("accuracy reads and writes files, not folders. Name one of the files.")
        from fastes.cli.scoring import accuracy  # The other commands need not load it.

        return accuracy(source, **options)
    wanted, options = _take_options(Outputs, options)
    if command == "orders":
        if is_folder:
            raise click.UsageError("orders reads and writes files, not folders. Name one of the files.")
        from fastes.cli.ordering import orders

        return orders(FileData(source, wanted), options)
    run = {"forecast": forecast, "backtest": backtest, "search": search}[command]
    if not is_folder:
        return run(FileData(source, wanted), options)
    import_extra("dask", "dask", "Data in parts")
    from fastes.cli.folders import FolderData

    return run(FolderData(source, wanted), options)


def _take_options(group: type[Group], given: Options) -> tuple[Group, Options]:
    """The dataclass, filled from the options that it has fields for, and the remaining options."""
    names = {each.name for each in fields(group)}
    own = {name: value for name, value in given.items() if name in names}
    return group(**own), {name: value for name, value in given.items() if name not in names}


def _is_folder(source: Source, output: str) -> bool:
    """One Parquet file counts as a folder if it is saved to one, or run on a cluster."""
    to_folder = source.file.lower().endswith(".parquet") and output.endswith(("/", os.sep))
    return to_folder or source.scheduler is not None or os.path.isdir(os.path.expanduser(source.file))


def forecast(data: InputData, options: Options) -> None:
    wanted = data.wanted
    if (wanted.title or wanted.unit) and not wanted.reports:
        raise click.UsageError("--title and --unit describe a report. Add --report or --layout planner.")
    keywords = read_inputs(data, options)
    previous = None if wanted.previous is None else read_saved_forecast(wanted.previous, data.source)
    by = None if wanted.by is None else [data.spell(name) for level in wanted.by for name in level]
    tables: dict[str, Getter] = {
        "output": partial(_forecast_table, wanted.total, by),
        "summary": attrgetter("summary"),
        "effects": attrgetter("effects"),
    }
    run = data.run(fastes.forecast, keywords, tables, _count_notes)
    _say_notes(run.notes, data.source)
    source = None if data.source.file == "-" else os.path.basename(data.source.file)
    briefing = Briefing(run.result, previous, wanted.title, source, wanted.unit)
    with plain_warnings():  # What a sum or a comparison leaves out is no further failure.
        for path in wanted.reports:
            outputs.save_report(briefing, path)
        if wanted.exceptions is not None:
            run = run._replace(unsaved={**run.unsaved, "exceptions": briefing.exceptions})
    _save(run, wanted, methodcaller("plot"))
    if wanted.shows_table:
        outputs.show(run.unsaved["output"])


def backtest(data: InputData, options: Options) -> None:
    from fastes.evaluation.accuracy import backtest_sums  # A forecast need not load the measures.
    from fastes.evaluation.scores import overall_scores

    keywords = read_inputs(data, options)
    if "params" in keywords:
        say("If the search saw these windows, its winners look better here than they will be on new data.")
    run = data.run(fastes.backtest, keywords, {"output": pd.DataFrame}, backtest_sums)
    with plain_warnings():  # A measure that is undefined for a series does not make that series a failure.
        scores = overall_scores(run.notes)
    _save(run, data.wanted, lambda rows: plots.plot_backtest(rows))  # Looking it up loads the plots.
    if data.wanted.output != "-":
        outputs.show(_row_per_measure(scores) if outputs.is_terminal() else scores)


def search(data: InputData, options: Options) -> None:
    by_group = "pool_by" in options
    keywords = read_inputs(data, options, pool_is_id=by_group)  # A leaderboard lists a pool's sets under its series.
    leaderboard = partial(_reusable_leaderboard, period=options.get("period"), by_group=by_group)
    run = data.run(fastes.grid_search, keywords, {"output": leaderboard, "best": attrgetter("best")})
    if run.result is not None:
        say(" ".join(f"{line}." for line in str(run.result).splitlines()[:2]))
    _save(run, data.wanted, methodcaller("plot"))
    if data.wanted.shows_table:
        outputs.show(run.result.leaderboard if outputs.is_terminal() else run.unsaved["output"])


def _save(run: Run, wanted: Outputs, plot: Getter) -> None:
    for name, table in run.unsaved.items():
        outputs.save(table, wanted.tables.get(name), run.types)
    if wanted.plot is not None:
        outputs.save_picture(plot(run.result), wanted.plot)


def _forecast_table(total: dict[str, Any] | None, by: list[str] | None, result: "fastes.Forecast") -> pd.DataFrame:
    """Sums across series are period by period, unless --total gives other spans."""
    if by is None:
        return result.table if total is None else result.total(**total)
    spans: dict[str, Any] = {"every": 1} if total is None else total
    return result.total(**spans, by=by)


class Notes(NamedTuple):
    """What the summary of one part has to tell."""

    texts: dict[str, Counter[str]]  # For each kind in `NOTE_WORDINGS`, how many series got each text.
    absent_rows: int


def _count_notes(result: "fastes.Forecast") -> Notes:
    summary = result.summary
    texts = {status: summary["reason"][summary["status"] == status] for status in ("fallback", "doubtful")}
    texts["effects"] = summary["notes"][summary["notes"].fillna("") != ""] if "notes" in summary else pd.Series()
    counts = {kind: Counter(each.value_counts().to_dict()) for kind, each in texts.items()}
    return Notes(counts, int(summary["absent"].sum()))


def _say_notes(parts: list[Notes], source: Source) -> None:
    for kind, wording in NOTE_WORDINGS.items():
        counts = Counter[str]()
        for part in parts:
            counts.update(part.texts[kind])
        if counts:
            commonest = max(sorted(counts), key=counts.__getitem__)
            say(f"{pluralise(counts.total(), 'series')} {wording} (see --summary): {commonest}")
    if source.gaps is None and (absent := sum(part.absent_rows for part in parts)):
        say(f"Took {pluralise(absent, 'absent row')} as unknown. If an absent row means zero, add --gaps zero.")


def _row_per_measure(scores: pd.DataFrame) -> pd.DataFrame:
    """There are more measures than fit across a terminal."""
    return scores.set_index("method").T.rename_axis(index="measure", columns=None).reset_index()


def _reusable_leaderboard(found: "fastes.Search", period: int | None, by_group: bool) -> pd.DataFrame:
    """The leaderboard, with all that `forecast --params` needs in each row."""
    board, best, ids = found.leaderboard, found.best, found.panel.ids
    periods = found.panel.periods(period)
    if by_group and ids is not None and found.labels is not None:  # Parameters are looked up by series.
        board = ids.merge(board, how="left", on=list(found.labels))
    if ids is None or set(ids) <= set(board):
        periods = periods[(board["rank"].to_numpy() == 1).cumsum() - 1]
    else:  # One pool. If its series differ in period, an empty cell lets each keep its own.
        distinct = found.distinct_periods
        periods = np.full(len(board), distinct[0] if len(distinct) == 1 else np.nan)
    board = board.assign(convention=best["convention"].iloc[0], initial=best["initial"].iloc[0])
    board.insert(list(board).index("alpha"), "period", np.where(board["seasonal"].isin(["add", "mul"]), periods, 1))
    return board
