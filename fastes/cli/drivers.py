"""From options that name regressors, holidays, events and groups to the API's keywords, with the files they need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import pandas as pd

from fastes.cli.inputs import Source
from fastes.cli.process import say
from fastes.cli.values import listed
from fastes.compose.effects.holidays import is_region
from fastes.data.panel import DataOptions
from fastes.files.cells import fold, some
from fastes.files.kept import kind_of_column
from fastes.files.plans import Spelling, read_events, read_future
from fastes.files.subtotals import subtotal_rows

JOINT = " / "  # Between the columns of an id or a date that the reader has joined.
SUMS = "hierarchy", "by"  # Each is a list of lists of columns.


def load(
    source: Source, settings: dict[str, Any], forecasts: bool = False, describe: bool = False
) -> tuple[pd.DataFrame, DataOptions, dict[str, Any]]:
    """The data, its columns, and `settings` with tables in place of files, and names as the data spells them.

    `describe` keeps every column that is constant within each series.
    """
    check(source, settings)
    settings = dict(settings)
    regressors = listed(settings.get("regressors", ()))
    groups = [settings["pool_by"]] if "pool_by" in settings else []
    groups += [name for keyword in SUMS for level in settings.get(keyword, ()) for name in level]
    offered, events = [], None
    if "holidays" in settings:
        offered.append(settings["holidays"])
    if "events" in settings:
        with naming(settings["events"]):
            events = read_events(settings["events"], source.reading.get("time_col", ()), source.spelling)
        offered += list(events.columns.drop(["ds", "event"]))
    flags = [settings["exclude"]] if "exclude" in settings else []
    data, columns = source.load(offered, describe, regressors=regressors, flags=flags, groups=groups)
    if describe or settings.keys() & SUMS:
        data = _without_subtotals(data, columns)
    if settings.keys() & {"holidays", "events"}:
        data = source.dated_by_start(data, str(columns["time_col"]))

    own = {fold(name): name for name in data}
    for keyword in settings.keys() & {"holidays", "exclude", "pool_by"}:
        settings[keyword] = own.get(fold(settings[keyword]), settings[keyword])
    for keyword in settings.keys() & SUMS:
        settings[keyword] = [[own.get(fold(name), name) for name in level] for level in settings[keyword]]
    if "pool_by" in settings:
        settings["pool"] = settings.pop("pool_by")
    if "holidays" in settings and settings["holidays"] not in data and not is_region(settings["holidays"]):
        raise ValueError(
            f"--holidays {settings['holidays']} is neither a column of the data nor a known code. "
            "Give a country, such as US, or a region, such as DE-BY."
        )
    if events is not None:
        settings["events"] = _matched(events, data, columns, settings["events"])
    if "regressors" in settings:
        settings["regressors"] = [own.get(fold(name), name) for name in regressors]
    if "future" in settings:
        with naming(settings["future"]):
            settings["future"] = _future(settings["future"], data, columns, settings["regressors"], source.spelling)
    if regressors and ("future" in settings or not forecasts):  # The data's own plan is not history.
        time = data[columns["time_col"]]
        data = data[time <= time[data[columns["target_col"]].notna()].max()]
    return data, columns, settings


def unlisted(settings: dict[str, Any], *names: str) -> dict[str, Any]:
    """The API takes words such as "auto" and "blend" only by themselves."""
    return settings | {name: settings[name][0] for name in names if len(settings.get(name, ())) == 1}


def check(source: Source, settings: dict[str, Any]) -> None:
    if "pool" in settings and "pool_by" in settings:
        raise click.UsageError("Give either --pool or --pool-by, not both.")
    if "future" in settings and "regressors" not in settings:
        raise click.UsageError("--future holds the coming values of regressors. Name them with --regressors.")
    for keyword in "regressors", "exclude":
        if keyword in settings and source.freq is not None:
            raise click.UsageError(
                f"--aggregate cannot be used with --{keyword}: a period has no one price or flag, and a sum, a mean "
                "or a share may be meant. Give a file with a row for each period, or leave one option out."
            )


def check_effects(settings: dict[str, Any]) -> None:
    if not settings.keys() & {"regressors", "holidays", "events"}:
        raise click.UsageError("--effects needs --regressors, --holidays or --events.")


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Say which of a command's files is at fault."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(path):
            raise
        raise ValueError(f"In {'standard input' if path == '-' else path}: {error}") from error


def _ids(columns: DataOptions) -> list[str]:
    ids: Any = columns.get("id_col", [])
    return list(ids)


def _without_subtotals(data: pd.DataFrame, columns: DataOptions) -> pd.DataFrame:
    ids = _ids(columns)
    if not (rows := subtotal_rows(data, ids, str(columns["time_col"]), str(columns["target_col"]))).any():
        return data
    names = [JOINT.join(map(str, row)).strip(JOINT) for row in data.loc[rows, ids].drop_duplicates().to_numpy()]
    say(f"Left out the file's own totals, which the sums would count twice: {some(names)}.")
    return data[~rows]


def _future(
    path: str, data: pd.DataFrame, columns: DataOptions, regressors: list[str], spelling: Spelling
) -> pd.DataFrame:
    """Under the data's names. A file with none of the id's columns is one plan for all series."""
    ids, time = _ids(columns), str(columns["time_col"])
    parts = [part for name in ids for part in name.split(JOINT)]
    kinds = {name: kind_of_column(data[name]) for name in regressors}
    plan = read_future(path, list(dict.fromkeys([*ids, *parts])), time.split(JOINT), kinds, spelling)
    for name in ids:
        if name not in plan and set(name.split(JOINT)) <= set(plan):
            plan[name] = plan[name.split(JOINT)].apply(lambda row: JOINT.join(filter(None, row)), axis=1)
    if ids and not set(plan) & {*ids, *parts} and plan["ds"].is_unique:
        say(f"{path} has no column {some(ids)}, so its plan is for every series.")
        plan = data[ids].drop_duplicates().merge(plan, how="cross")
    if missing := [name for name in ids if name not in plan]:
        raise ValueError(f"No column is named {some(missing)}, as in the data. Add or rename it.")
    for name in (name for name, kind in kinds.items() if kind == "category"):
        spellings = {fold(text): text for text in data[name].dropna().unique()}
        plan[name] = plan[name].replace(
            {text: spellings.get(fold(text), text) for text in plan[name].dropna().unique()}
        )
    return plan.rename(columns={"ds": time})[[*ids, time, *regressors]]


def _matched(events: pd.DataFrame, data: pd.DataFrame, columns: DataOptions, path: str) -> pd.DataFrame:
    """Events with the data's names for the columns that choose their series, and no others."""
    ids, time = _ids(columns), columns["time_col"]
    own = {fold(name): name for name in data if name in ids or data[name].dtype.kind not in "fiM"}
    table = {time: events["ds"], "event": events["event"]}
    for name in events.columns.drop(["ds", "event"]):
        cells, key = events[name].dropna(), own.get(fold(name))
        if key is None and len(ids) == 1 and ids[0] not in table and cells.isin(data[ids[0]].unique()).any():
            key = ids[0]  # As where the data has a column per series, and so no name for its ids.
        if key is None:
            say(f"Left out the column {name!r} of {path}. The data lacks it, so it limits no event to some series.")
            continue
        if len(unknown := cells[~cells.isin(data[key].unique())].unique()):
            say(f"{path} has events for {some(unknown)}, which no series has in column {key!r}.")
        table[key] = events[name]
    return pd.DataFrame(table)
