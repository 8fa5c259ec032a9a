"""The data of a command: how a file is read, and what a command may ask of its data, be that a file or a folder.

`InputData` holds all that differs between the two. `FileData` is here, and `folders` has `FolderData`.
"""

import os
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import click
import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

import fastes
from fastes.base.display import format_date, pluralise
from fastes.cli import outputs
from fastes.cli.outputs import Outputs
from fastes.cli.process import plain_warnings, say
from fastes.data.calendars.times import Clock
from fastes.data.ids import cells_of, group_rows
from fastes.data.rows import DataOptions, Gaps
from fastes.files.cells import fold, quote_some
from fastes.files.data_rows import find_subtotal_rows
from fastes.files.extra_columns import RegressorKind, regressor_kind
from fastes.files.reading import read_with
from fastes.files.request import Request, TextFormat
from fastes.files.saved_results import read_forecast

if TYPE_CHECKING:
    from fastes.partitioned.parquet import Folder

Options = Mapping[str, Any]  # Keywords of a function: `fastes.forecast`, `fastes.backtest` or `fastes.grid_search`.
Function = Callable[..., Any]
Getter = Callable[[Any], Any]  # Takes something from a function's result.

JOINT = " / "  # Between the columns of an id or a date that the reader has joined.
NO_ID = "none"  # For --id: all rows are one series.
# The options that name further files to read.
INPUT_FILES = "params", "grid", "events", "future", "lifecycle", "items", "arrivals"
FREQUENCIES = {
    **dict.fromkeys(("hour", "hourly"), "h"),
    **dict.fromkeys(("day", "daily"), "D"),
    **dict.fromkeys(("week", "weekly"), "W"),
    **dict.fromkeys(("month", "monthly"), "MS"),
    **dict.fromkeys(("quarter", "quarterly"), "QS"),
    **dict.fromkeys(("year", "yearly"), "YS"),
}


@dataclass(frozen=True)
class Source:
    """The path of the data, and the options for reading it."""

    file: str
    id_col: tuple[str, ...] = ()
    time_col: tuple[str, ...] = ()
    target_col: tuple[str, ...] = ()
    period_cols: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str = "utf-8"
    date_order: str | None = None
    decimal: str | None = None
    gaps: Gaps = None
    freq: str | None = None  # --aggregate
    how: Literal["sum", "mean"] | None = None
    partial: Literal["drop", "keep"] | None = None
    count: bool = False
    zone: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if (self.how or self.partial) and self.freq is None:
            raise click.UsageError("--how and --partial belong to --aggregate.")
        if self.count and (self.freq is None or self.how == "mean"):
            raise click.UsageError("--count adds up the lines of each period. Name the period, as in --aggregate day.")
        try:
            pd.Timestamp(0, tz=self.zone)
        except (KeyError, ValueError):
            raise click.UsageError(f"--zone {self.zone} is no time zone. Give one such as Europe/Berlin.") from None

    @property
    def freq_code(self) -> str:
        return FREQUENCIES.get(str(self.freq).lower(), self.freq or "")

    @property
    def clock(self) -> Clock:
        """Times with offsets are summed by local days, and are exact moments if their zone is known."""
        if self.zone:
            return "utc"
        return None if re.fullmatch(r"\d*(h|min|s|)", self.freq_code) else "local"

    def in_zone(self, table: pd.DataFrame, time: str) -> pd.DataFrame:
        """With --zone, times that have no offset are taken for UTC."""
        if self.zone is None:
            return table
        if table[time].dtype.kind != "M":
            raise ValueError(f"--zone is for dates with a time of day, which {time!r} does not hold. Leave it out.")
        return table.assign(**{time: pd.to_datetime(table[time], utc=True).dt.tz_convert(self.zone)})

    @property
    def spelling(self) -> TextFormat:
        return TextFormat(self.encoding, self.date_order, self.decimal)

    def load(
        self, offered: Sequence[str] = (), describe: bool = False, **kept: Any
    ) -> tuple[pd.DataFrame, DataOptions]:
        """Read a file as a long table under its own column names, and give the keywords that tell the API those.

        `Request` describes the arguments.
        """
        typed = self.id_col, self.time_col, self.target_col, self.period_cols
        id_col, time_col, target_col, period_cols = (each[0] if len(each) == 1 else each or None for each in typed)
        id_col = () if id_col == NO_ID else id_col
        request = Request(id_col, time_col, target_col, period_cols, self.date_order, self.decimal, **kept)
        request = replace(request, offered=offered, describe=describe, count=self.count, clock=self.clock)
        table = read_with(request, self.file, self.sheet, self.encoding)
        *ids, time, target = _restore_names(table)
        table, columns = self.in_zone(table, time), self.column_keywords(ids, time, target)
        first, last = format_date(table[time].min()), format_date(table[time].max())
        series = len(group_rows({name: cells_of(table[name]) for name in ids}).starts) if ids else 1
        size = f"{pluralise(len(table), 'row')} of {pluralise(series, 'series')}"
        say(f"Read {size}, from {first} to {last}. {describe_columns(ids, time, target, request.header)}")
        return (table if self.freq is None else self._aggregate(table, self.freq, columns)), columns

    def column_keywords(self, ids: Sequence[str], time: str, target: str) -> DataOptions:
        """The keywords that tell the API which column is which."""
        columns = DataOptions(time_col=time, target_col=target, gaps=self.gaps)
        return columns | DataOptions(id_col=list(ids)) if ids else columns

    def dated_by_start(self, table: pd.DataFrame, time: str) -> pd.DataFrame:
        """--aggregate dates a week by its last day, but holidays and events are looked for from a week's date on."""
        if not re.fullmatch(r"\d*W(-\w+)?", (code := self.freq_code).upper()):
            return table
        say("Dated each week by its first day, to find the holidays, events and months in it.")
        return table.assign(**{time: table[time] - pd.DateOffset(days=7 * to_offset(code).n - 1)})

    def _aggregate(self, table: pd.DataFrame, text: str, columns: DataOptions) -> pd.DataFrame:
        """Add the rows up by period, and keep the columns of groups, which follow the values."""
        freq = int(text) if text.isdecimal() else FREQUENCIES.get(text.lower(), text)
        ids: Any = columns.get("id_col", [])
        groups = list(table.columns[list(table).index(columns["target_col"]) + 1 :])
        labels = table[[*ids, *groups]].drop_duplicates() if groups else None
        if labels is not None and (labels.duplicated(ids).any() if ids else len(labels) > 1):
            # A group that changes within a series passes through as an id, for the function that uses it to refuse.
            counts = labels.groupby(ids or np.zeros(len(labels)))[groups].nunique(dropna=False).max()
            ids = [*ids, *counts.index[counts > 1]]
            columns = columns | DataOptions(id_col=ids)
        combined = fastes.aggregate(table, freq, self.how or "sum", partial=self.partial or "drop", **columns)
        if self.partial != "keep":
            with warnings.catch_warnings(action="ignore", category=fastes.SeriesWarning):
                every = fastes.aggregate(table, freq, self.how or "sum", partial="keep", **columns)
            before, after = (each[columns["time_col"]].value_counts() for each in (every, combined))
            if dropped := int(before.sub(after, fill_value=0).gt(0).sum()):
                say(f"Left out {pluralise(dropped, 'period')} that the data covers only in part. See --partial.")
        if labels is not None:
            combined = combined.merge(labels, how="left", on=ids) if ids else combined.merge(labels, how="cross")
        return combined[table.columns]


def describe_columns(ids: Sequence[str], time: str, target: str, header: Sequence[str] | None = None) -> str:
    """Which columns were taken. A name that the file's `header` lacks stands for several of its columns."""

    def describe(name: str, otherwise: str) -> str:
        return repr(name) if header is None or name in header or set(name.split(JOINT)) <= set(header) else otherwise

    id_text = ", ".join(describe(name, "the columns' names") for name in ids) or "no column"
    time, target = describe(time, "the periods"), describe(target, "the cells")
    return f"Took {id_text} as the id, {time} as the time and {target} as the value."


def _restore_names(table: pd.DataFrame) -> list[str]:
    """Give the reader's table the file's own column names, and return those of the ids, the dates and the values."""
    width, own = list(table).index("y") + 1, table.attrs["columns"]
    main = [own[name] for name in table.columns[:width]]
    for name in table.columns[width:]:  # In place, since pandas 2 would copy every row.
        if own[name] in main:  # It is an id too.
            del table[name]
    if len({own[name] for name in table}) == table.shape[1]:
        table.columns = [own[name] for name in table]
    return list(table.columns[:width])


def read_saved_forecast(path: str, source: Source, **wanted: bool) -> pd.DataFrame:
    """The options that settle the data's dates and numbers settle this file's too."""
    return read_forecast(path, date_order=source.date_order, decimal=source.decimal, **wanted)


class Run(NamedTuple):
    """What a run leaves for the command. A folder leaves only notes, since each part saves its own tables."""

    notes: list[Any]  # One for each part.
    result: Any = None
    unsaved: Mapping[str, pd.DataFrame] = {}
    types: Mapping[str, Any] = {}  # As `InputData.stored_types`, from one Parquet file to another.


class InputData(ABC):
    """A long table that a function can be run on, in one part or in several."""

    names: list[str]  # Of all its columns.
    ids: list[str]
    time: str
    target: str

    def __init__(self, source: Source, wanted: Outputs) -> None:
        self.source, self.wanted = source, wanted

    @abstractmethod
    def check(self, options: Options) -> None:
        """Before anything is read, refuse the options that do not suit such data, and outputs that cannot be saved."""

    @abstractmethod
    def open(self, options: Options, event_columns: list[str], pool_is_id: bool) -> None:
        """Find the ids, dates and values, and the columns that the options name.

        The data need not have the `event_columns`. `pool_is_id` makes the column of --pool-by the first id.
        """

    @abstractmethod
    def kind_of(self, name: str) -> RegressorKind:
        """Whether a column holds numbers, flags or categories."""

    @abstractmethod
    def column_parts(self, name: str) -> Iterator[pd.Series]:
        """A column, a part at a time."""

    @abstractmethod
    def run(
        self, function: Function, options: Options, tables: Mapping[str, Getter], notes: Getter | None = None
    ) -> Run:
        """Run the function on each part, and take from its result the `notes` and the `tables` that are wanted."""

    def open_table(self, path: str, read: Callable[[str], pd.DataFrame]) -> Any:
        """A further table that may have rows for every series, as `run` takes it among the options."""
        return read(path)

    def stored_types(self, folder: "Folder") -> dict[str, Any]:
        """The Parquet types of the ids and times, which the results get too."""
        types = {name: folder.stored_type(name) for name in (*self.ids, self.time) if name in folder.names}
        return types | dict.fromkeys(("start", "end", "cutoff"), types[self.time]) if self.time in types else types

    def find(self, name: str) -> str | None:
        """The data's spelling of a column's name."""
        return name if name in self.names else next((own for own in self.names if fold(own) == fold(name)), None)

    def spell(self, name: str) -> str:
        """As `find`, but a name that the data lacks stays as it was typed. It may be a code, or be refused later."""
        return self.find(name) or name


def as_list(name: str | None) -> list[str]:
    return [] if name is None else [name]


def flag_columns(options: Options) -> list[str]:
    return [*as_list(options.get("exclude")), *as_list(options.get("censored"))]


def has_own_plan(function: Function, options: Options) -> bool:
    """Whether the data's last rows, which have no value, hold the regressors' coming values."""
    return function.__name__ == "forecast" and "regressors" in options and "future" not in options


def share_plan(options: Options, part: pd.DataFrame) -> Options:
    """The options for one part. A plan that has no ids is repeated for each of the part's series."""
    plan, ids = options.get("future"), options.get("id_col")
    if plan is None or not ids or set(ids) & set(plan):
        return options
    return {**options, "future": part[ids].drop_duplicates().merge(plan, how="cross")}


class FileData(InputData):
    """A file of any format, read whole: the case of one part."""

    def check(self, options: Options) -> None:
        wanted = self.wanted
        if wanted.layout == "planner" and not (wanted.output or "").lower().endswith(".xlsx"):
            raise click.UsageError("--layout planner is a workbook. Name it with -o, as in -o plan.xlsx.")
        if wanted.layout == "planner" and (wanted.total is not None or wanted.by is not None):
            raise click.UsageError(
                "--total and --by make -o a table of sums, which --layout planner is not. Leave them out, or save the "
                "workbook beside the sums with --report plan.xlsx."
            )
        if wanted.previous is not None and not wanted.reports and wanted.exceptions is None:
            raise click.UsageError(
                "--previous needs --exceptions, --report or --layout planner, which list the changes."
            )
        for keyword in "regressors", "exclude", "censored":
            if keyword in options and self.source.freq is not None:
                raise click.UsageError(
                    f"--aggregate cannot be used with --{keyword}: a period has no one price or flag, and a sum, a "
                    "mean or a share may be meant. Give a file with a row for each period, or leave one option out."
                )
        reads = [self.source.file, wanted.previous, *map(options.get, INPUT_FILES)]
        tables = [wanted.output, wanted.summary, wanted.effects, wanted.exceptions, wanted.best]
        outputs.check(reads, tables, wanted.plot, wanted.report)

    def open(self, options: Options, event_columns: list[str], pool_is_id: bool) -> None:
        source, has_report = self.source, bool(self.wanted.reports)
        pool, levels = as_list(options.get("pool_by")), [*options.get("hierarchy", ()), *(self.wanted.by or ())]
        if pool_is_id and not source.id_col:
            raise click.UsageError("--pool-by needs --id, the column that names the series.")
        if pool_is_id and fold(pool[0]) not in map(fold, source.id_col):
            source = replace(source, id_col=(*pool, *source.id_col))
        self.table, columns = source.load(
            offered=[*as_list(options.get("holidays")), *event_columns],
            describe=has_report,
            regressors=options.get("regressors"),
            flags=flag_columns(options) or None,
            groups=[*pool, *(name for level in levels for name in level)],
        )
        ids: Any = columns.get("id_col", [])
        self.names, self.ids = list(self.table), ids
        self.time, self.target = str(columns["time_col"]), str(columns["target_col"])
        if has_report or levels:
            self._drop_subtotals()
        if options.keys() & {"holidays", "events", "lifecycle", "items"} or "every" in (self.wanted.total or ()):
            self.table = source.dated_by_start(self.table, self.time)

    def _drop_subtotals(self) -> None:
        if (rows := find_subtotal_rows(self.table, self.ids, self.time, self.target)).any():
            ids = self.table.loc[rows, self.ids].drop_duplicates().to_numpy()
            names = [JOINT.join(map(str, row)).strip(JOINT) for row in ids]
            say(f"Left out the file's own totals, which the sums would count twice: {quote_some(names)}.")
            self.table = self.table[~rows]

    def kind_of(self, name: str) -> RegressorKind:
        return regressor_kind(self.table[name])

    def column_parts(self, name: str) -> Iterator[pd.Series]:
        yield self.table[name]

    def run(
        self, function: Function, options: Options, tables: Mapping[str, Getter], notes: Getter | None = None
    ) -> Run:
        if "regressors" in options and not has_own_plan(
            function, options
        ):  # The reader kept the last dates for a plan.
            times = self.table[self.time]
            self.table = self.table[times <= times[self.table[self.target].notna()].max()]
        result = function(self.table, **share_plan(options, self.table))
        with plain_warnings():  # What a sum or a comparison leaves out is no further failure.
            unsaved = {name: get(result) for name, get in tables.items() if name in ("output", *self.wanted.tables)}
            return Run([notes(result)] if notes else [], result, unsaved, self._parquet_types())

    def _parquet_types(self) -> dict[str, Any]:
        paths = self.source.file, *self.wanted.tables.values()
        is_parquet = [path.lower().endswith(".parquet") for path in paths]
        if not (is_parquet[0] and any(is_parquet[1:]) and os.path.isfile(paths[0])):
            return {}
        from fastes.partitioned.parquet import Folder  # Other runs need not load it.

        return self.stored_types(Folder.of(paths[0]))
