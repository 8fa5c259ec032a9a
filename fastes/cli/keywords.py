"""From a command's options to Python's keywords: tables in place of paths, and columns as the data spells them.

An option that names neither a file nor a column needs nothing here.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import click
import pandas as pd

from fastes.cli.inputs import JOINT, InputData, Options, flag_columns
from fastes.cli.process import say
from fastes.files.cells import fold, quote_some
from fastes.files.futures_and_events import read_events, read_future
from fastes.files.item_lists import LIFECYCLE, read_item_list
from fastes.files.saved_results import read_parameters


def read_inputs(data: InputData, options: Options, pool_is_id: bool = False) -> dict[str, Any]:
    """Check the options, open the data, read the other files, and return the function's keywords."""
    _check_pairs(data, options)
    data.check(options)
    events = _read_events(data, options["events"]) if "events" in options else pd.DataFrame(columns=["ds", "event"])
    data.open(options, list(events.columns.drop(["ds", "event"])), pool_is_id)

    regressors = [data.spell(name) for name in options.get("regressors", [])]
    converters: dict[str, Callable[[Any], Any]] = {
        "regressors": lambda _: regressors,
        "holidays": data.spell,
        "exclude": data.spell,
        "censored": data.spell,
        "lifecycle": partial(_read_lifecycle, data),
        "pool_by": data.spell,
        "hierarchy": lambda levels: [[data.spell(name) for name in level] for level in levels],
        "events": partial(_match_events, data, events, [*regressors, *flag_columns(options)]),
        "future": partial(data.open_table, read=partial(_read_plan, data, regressors)),
        "params": partial(data.open_table, read=partial(_read_parameters, data.ids)),
        "grid": partial(_read_parameters, []),
        "top": lambda top: None if top == "all" else top,
    }
    keywords = {name: converters[name](value) if name in converters else value for name, value in options.items()}
    columns = data.source.column_keywords(data.ids, data.time, data.target)
    return {"pool" if name == "pool_by" else name: value for name, value in keywords.items()} | columns


def _check_pairs(data: InputData, options: Options) -> None:
    if "pool" in options and "pool_by" in options:
        raise click.UsageError("Give either --pool or --pool-by, not both.")
    if "future" in options and "regressors" not in options:
        raise click.UsageError("--future holds the coming values of regressors. Name them with --regressors.")
    if data.wanted.effects is not None and not options.keys() & {"regressors", "holidays", "events"}:
        raise click.UsageError("--effects needs --regressors, --holidays or --events.")


def _read_parameters(ids: list[str], path: str) -> pd.DataFrame:
    """A table of parameter sets, with its id columns spelled as the data's are."""
    try:
        table = read_parameters(path)
    except ValueError as error:
        if isinstance(error.__cause__, UnicodeError):  # --encoding is for the data alone.
            raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from error
        raise
    spellings = {fold(name): name for name in ids if name not in table}
    if len(ids) == 1 and spellings:
        spellings["unique_id"] = ids[0]
    return table.rename(columns=lambda name: spellings.get(fold(name), name))


def _read_plan(data: InputData, regressors: list[str], path: str) -> pd.DataFrame:
    """The regressors' coming values, under the data's names. A plan with no id column is for every series."""
    kinds = {name: data.kind_of(name) for name in regressors}
    id_parts = [part for name in data.ids for part in name.split(JOINT)]
    labels = list(dict.fromkeys([*data.ids, *id_parts]))
    with _naming_file(path):
        plan = read_future(path, labels, data.time.split(JOINT), kinds, data.source.spelling)
        if data.ids and not set(plan) & set(labels) and plan["ds"].is_unique:
            say(f"{path} has no column {quote_some(data.ids)}, so its plan is for every series.")
            ids = {}
        else:
            ids = {name: _as_data_type(data, name, _id_column(plan, name)) for name in data.ids}
    values = {name: _spell_categories(data, plan[name]) if kinds[name] == "category" else plan[name] for name in kinds}
    return data.source.in_zone(pd.DataFrame({**ids, data.time: plan["ds"], **values}), data.time)


def read_listing(
    data: InputData, path: str, columns: Mapping[str, str], needed: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A list of items, with its ids as the data has them; and the header of each of the `columns` that it has."""
    if "ds" in columns:
        columns = {**columns, "ds": f"{columns['ds']}|{re.escape(fold(data.time))}"}
    with _naming_file(path):
        table, headers = read_item_list(path, columns, _id_labels(data), data.source.spelling)
        if missing := [name for name in needed if name not in headers]:
            raise ValueError(f"No column is named {'date' if missing[0] == 'ds' else missing[0]!r}. Add or rename it.")
        ids = {name: _as_data_type(data, name, _id_column(table, name)) for name in data.ids}
    return table.assign(**ids), headers


def _id_labels(data: InputData) -> dict[str, pd.Series]:
    """The distinct texts of each id column, then those of the columns that were joined into it."""
    labels = {}
    for name in data.ids:
        distinct = pd.concat([part.drop_duplicates() for part in data.column_parts(name)]).drop_duplicates()
        labels[name] = distinct.astype(str)
        if JOINT in name:
            labels |= {part: labels[name].str.split(JOINT).str[k] for k, part in enumerate(name.split(JOINT))}
    return labels


def _read_lifecycle(data: InputData, path: str) -> pd.DataFrame:
    """Where several columns were joined into the id, `like` may give just the last of them."""
    table, headers = read_listing(data, path, LIFECYCLE, [])
    if "like" in headers and data.ids:
        own, like = table[data.ids[-1]], table["like"]
        if JOINT in data.ids[-1]:
            pairs = zip(own, like, strict=True)
            like = pd.Series([b if pd.isna(b) or JOINT in b else a.rpartition(JOINT)[0] + JOINT + b for a, b in pairs])
        with _naming_file(path):
            table["like"] = _as_data_type(data, data.ids[-1], like)
    return table[[*data.ids, *headers]]


def _id_column(plan: pd.DataFrame, name: str) -> pd.Series:
    """An id that the reader joined from several columns of the data is joined here too."""
    if name in plan:
        return plan[name]
    if not set(parts := name.split(JOINT)) <= set(plan):
        raise ValueError(f"No column is named {quote_some([name])}, as in the data. Add or rename it.")
    return plan[parts].apply(lambda row: JOINT.join(filter(None, row)), axis=1, result_type="reduce")


def _spell_categories(data: InputData, cells: pd.Series) -> pd.Series:
    known = {text for part in data.column_parts(str(cells.name)) for text in part.dropna().unique()}
    spellings = {fold(text): text for text in sorted(map(str, known))}
    return cells.replace({text: spellings.get(fold(text), text) for text in set(cells.dropna().unique()) - known})


def _read_events(data: InputData, path: str) -> pd.DataFrame:
    with _naming_file(path):
        return read_events(path, data.source.time_col, data.source.spelling)


def _match_events(data: InputData, events: pd.DataFrame, drivers: list[str], path: str) -> pd.DataFrame:
    """The events with the data's names for the columns that choose their series, and with no other columns."""
    measures = [
        data.time,
        data.target,
        *(name for name in map(data.spell, drivers) if data.kind_of(name) != "category"),
    ]
    table = {data.time: events["ds"], "event": events["event"]}
    for name, cells in events.drop(columns=["ds", "event"]).items():
        own = data.find(name)
        if own is None or own in measures:
            # Where the data has a column per series it has no name for its ids, so the values must tell.
            may_be_id = len(data.ids) == 1 and data.ids[0] not in table
            if not may_be_id or len(_unknown_labels(data, data.ids[0], cells)) == cells.nunique():
                say(f"Left out the column {name!r} of {path}. The data lacks it, so it limits no event to some series.")
                continue
            own = data.ids[0]
        with _naming_file(path):
            table[own] = _as_data_type(data, own, cells)
        if unknown := _unknown_labels(data, own, table[own]):
            say(f"{path} has events for {quote_some(unknown)}, which no series has in column {own!r}.")
    return pd.DataFrame(table)


def _unknown_labels(data: InputData, name: str, cells: pd.Series) -> list[Any]:
    """The distinct cells that no row of the data has in this column."""
    unknown = cells.dropna().drop_duplicates()
    for part in data.column_parts(name):
        if (unknown := unknown[~unknown.isin(part.unique())]).empty:
            break
    return unknown.tolist()


def _as_data_type(data: InputData, name: str, cells: pd.Series) -> pd.Series:
    """Ids and groups are read from a file as text, but those of a folder may be numbers."""
    return pd.to_numeric(cells.astype("string")) if data.kind_of(name) == "number" else cells


@contextmanager
def _naming_file(path: str) -> Iterator[None]:
    """Say which of a command's files is at fault."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(path):
            raise
        raise ValueError(f"In {'standard input' if path == '-' else path}: {error}") from error
