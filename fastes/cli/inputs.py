"""The files that a command reads: its data, under the file's own column names, and saved parameters."""

import os
import re
import warnings
from collections.abc import Sequence
from typing import Any

import click
import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

import fastes
from fastes.base.display import counted, without_midnight
from fastes.cli.process import say
from fastes.data.ids import cells_of, group
from fastes.data.panel import DataOptions, Gaps
from fastes.files.cells import fold
from fastes.files.forecasts import read_forecast
from fastes.files.layout import Request
from fastes.files.plans import Spelling
from fastes.files.reading import read_as
from fastes.files.writing import read_saved

FREQUENCIES = {
    **dict.fromkeys(("hour", "hourly"), "h"),
    **dict.fromkeys(("day", "daily"), "D"),
    **dict.fromkeys(("week", "weekly"), "W"),
    **dict.fromkeys(("month", "monthly"), "MS"),
    **dict.fromkeys(("quarter", "quarterly"), "QS"),
    **dict.fromkeys(("year", "yearly"), "YS"),
}


class Source:
    """A file and the options for reading it."""

    def __init__(self, file: str, gaps: Gaps = None, freq: str | None = None, **options: Any) -> None:
        self.file, self.gaps, self.freq = file, gaps, freq
        self.combining: dict[str, Any] = {name: options.pop(name) for name in ("how", "partial") if name in options}
        if self.combining and freq is None:
            raise click.UsageError("--how and --partial belong to --aggregate.")
        self.reading = options
        self.spelling = Spelling(**{name: options[name] for name in Spelling._fields if name in options})

    def load(
        self, offered: Sequence[str] = (), describe: bool = False, **kept: list[str]
    ) -> tuple[pd.DataFrame, DataOptions]:
        """The long table, and the keywords that tell the API its columns. `Request` describes the arguments."""
        once = {name: value[0] for name, value in self.reading.items() if isinstance(value, tuple) and len(value) == 1}
        unset = "id_col", "time_col", "target_col", "period_cols", "date_order", "decimal"
        given: dict[str, Any] = dict.fromkeys(unset)
        given |= self.reading | once | kept
        opening: dict[str, Any] = {name: given.pop(name) for name in ("sheet", "encoding") if name in given}
        table = read_as(Request(**given, offered=offered, describe=describe), self.file, **opening)
        width, own = list(table).index("y") + 1, table.attrs["columns"]
        main = [own[name] for name in table.columns[:width]]
        for name in table.columns[width:]:  # In place, since pandas 2 would copy every row.
            if own[name] in main:  # It is an id too.
                del table[name]
        if len({own[name] for name in table}) == table.shape[1]:
            table.columns = [own[name] for name in table]
        *ids, time, target = table.columns[:width]
        options = DataOptions(time_col=time, target_col=target, gaps=self.gaps)
        if ids:
            options["id_col"] = ids
        first, last = without_midnight(table[time].min()), without_midnight(table[time].max())
        series = len(group({name: cells_of(table[name]) for name in ids}).starts) if ids else 1
        say(f"Read {counted(len(table), 'row')} of {counted(series, 'series')}, from {first} to {last}.")
        return (table if self.freq is None else self._aggregated(table, self.freq, options)), options

    def dated_by_start(self, table: pd.DataFrame, time: str) -> pd.DataFrame:
        """--aggregate dates a week by its last day, but holidays and events are looked for from a week's date on."""
        code = FREQUENCIES.get(str(self.freq).lower(), self.freq or "")
        if not re.fullmatch(r"\d*W(-\w+)?", code.upper()):
            return table
        say("Dated each week by its first day, to find the holidays and events in it.")
        return table.assign(**{time: table[time] - pd.DateOffset(days=7 * to_offset(code).n - 1)})

    def _aggregated(self, table: pd.DataFrame, text: str, options: DataOptions) -> pd.DataFrame:
        freq = int(text) if text.isdecimal() else FREQUENCIES.get(text.lower(), text)
        ids: Any = options.get("id_col", [])
        groups = list(table.columns[list(table).index(options["target_col"]) + 1 :])
        labels = table[[*ids, *groups]].drop_duplicates() if groups else None
        if labels is not None and (labels.duplicated(ids).any() if ids else len(labels) > 1):
            # A group that changes within a series passes through as an id, for the verb that uses it to refuse.
            counts = labels.groupby(ids or np.zeros(len(labels)))[groups].nunique(dropna=False).max()
            ids = [*ids, *counts.index[counts > 1]]
            options = options | DataOptions(id_col=ids)
        combined = fastes.aggregate(table, freq, **self.combining, **options)
        if self.combining.get("partial") != "keep":
            with warnings.catch_warnings(action="ignore", category=fastes.SeriesWarning):
                every = fastes.aggregate(table, freq, self.combining.get("how", "sum"), partial="keep", **options)
            if dropped := len(every) - len(combined):
                say(f"Left out {counted(dropped, 'period')} that the data covers only in part. See --partial.")
        if labels is not None:
            combined = combined.merge(labels, how="left", on=ids) if ids else combined.merge(labels, how="cross")
        return combined[table.columns]


def is_in_parts(file: str, settings: dict[str, Any]) -> bool:
    """Whether to work a part at a time: on a folder, on a cluster, or from one Parquet file to a folder."""
    to_folder = file.lower().endswith(".parquet") and settings.get("output", "").endswith(("/", os.sep))
    return to_folder or "scheduler" in settings or os.path.isdir(os.path.expanduser(file))


def saved_sets(path: str, options: DataOptions) -> pd.DataFrame:
    """A table of parameters, with its id columns spelled as the data's are."""
    try:
        table = read_saved(path)
    except ValueError as error:
        if isinstance(error.__cause__, UnicodeError):  # --encoding is for the data alone.
            raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from error
        raise
    ids: Any = options.get("id_col", [])
    spellings = {fold(name): name for name in ids if name not in table}
    if len(ids) == 1 and spellings:
        spellings["unique_id"] = ids[0]
    return table.rename(columns=lambda name: spellings.get(fold(name), name))


def saved_forecast(path: str, source: Source, sums: bool = False) -> pd.DataFrame:
    """The options that settle the data's dates and numbers settle this file's too."""
    reading = source.reading
    return read_forecast(path, sums=sums, date_order=reading.get("date_order"), decimal=reading.get("decimal"))
