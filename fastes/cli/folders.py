"""A folder of Parquet files as a command's data. It is worked through a part at a time, and saved as folders."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import dask
import pandas as pd
import pyarrow as pa
from joblib import effective_n_jobs

import fastes
from fastes.api.lazily import JOBS
from fastes.base.display import format_date, pluralise
from fastes.base.errors import import_extra, option
from fastes.base.parallel import check_jobs
from fastes.cli.inputs import (
    INPUT_FILES,
    Function,
    Getter,
    InputData,
    Options,
    Run,
    Source,
    as_list,
    describe_columns,
    has_own_plan,
    share_plan,
)
from fastes.cli.process import say, unwind_on_signal
from fastes.data.failures import warn
from fastes.data.jobs import ACROSS_PARTS
from fastes.files.atomic import atomic_folders, check_output_folders
from fastes.files.cells import quote_some
from fastes.files.dates import parse_dates
from fastes.files.extra_columns import RegressorKind
from fastes.files.reading import warn_of_notes
from fastes.files.writing import SUFFIXES
from fastes.partitioned.parquet import Folder
from fastes.partitioned.pieces import TEXT, as_frame, look_up_times
from fastes.partitioned.running import Call, cut_call, run_calls
from fastes.partitioned.saving import Files, Saver
from fastes.partitioned.stored_types import working_type
from fastes.partitioned.tasks import DaskParts

ONE_FILE = "Run it on one of the files, with an -o FILE."
REFUSED_OUTPUTS = {
    "by": f"{ACROSS_PARTS} Give the data as one file, or sum the saved forecasts, which gives no intervals.",
    "layout": "arranges one file, but data in parts is saved as a folder of long tables. Leave it out.",
    "report": f"shows all the series and their sums in one file, so it needs them all in memory. {ONE_FILE}",
    "exceptions": f"weighs each series against the whole table, so it needs them all in memory. {ONE_FILE}",
    "previous": f"serves the exceptions and the report, which need all the series in memory. {ONE_FILE}",
    "plot": f"chooses among all the series, so it needs them all in memory. {ONE_FILE}",
}
Convert = Callable[[pd.DataFrame], pd.DataFrame]
PROGRESS_LABELS = {"forecast": "Forecasting", "backtest": "Backtesting", "grid_search": "Searching"}


class FolderData(InputData):
    """Opening it reads only the files' footers."""

    def check(self, options: Options) -> None:
        source, wanted = self.source, self.wanted
        if "hierarchy" in options:
            raise click.UsageError(f"--hierarchy {ACROSS_PARTS} Give the data as one file, with an -o FILE.")
        for name, reason in REFUSED_OUTPUTS.items():
            if getattr(wanted, name) is not None:
                raise click.UsageError(f"{option(name)} {reason}")
        if wanted.output is None:
            raise click.UsageError("Data in parts is saved in parts. Name a folder for them: -o FOLDER/.")
        for name, path in wanted.tables.items():
            if path == "-" or path.lower().endswith(SUFFIXES):
                raise click.UsageError(
                    f"{option(name, path)} names one file, but data in parts is saved as a folder of Parquet files. "
                    f"Name a folder, such as {name}/."
                )
        if source.scheduler is not None and "n_jobs" in options:
            raise click.UsageError("--jobs is for this machine. A cluster uses all its workers' threads.")
        if source.freq is not None:
            raise click.UsageError("--aggregate is not for folders. Add the rows up first, with Dask or a database.")
        for name in "period_cols", "sheet":
            if getattr(source, name):
                raise click.UsageError(f"{option(name)} is not for folders, which hold a long table in Parquet.")
        for name in "time_col", "target_col":
            if len(getattr(source, name)) > 1:
                raise click.UsageError(f"For a folder, {option(name)} names one column.")
        reads = [source.file, *(options[name] for name in INPUT_FILES if name in options)]
        check_output_folders(wanted.tables.values(), reads)

    def open(self, options: Options, event_columns: list[str], pool_is_id: bool) -> None:
        self.folder = _open_folder(self.source.file)
        self.names = self.folder.names
        regressors = self._require("regressors", options.get("regressors", []))
        exclude, censored, pool = (
            self._require(keyword, as_list(options.get(keyword))) for keyword in ("exclude", "censored", "pool_by")
        )
        taken = [*regressors, *exclude, *censored, *pool, *map(self.spell, as_list(options.get("holidays")))]
        self.measures = [*regressors, *exclude, *censored]
        free = [name for name in self.names if name not in taken and not name.startswith("__index_level_")]
        ids = self._main_columns("id_col", "unique_id", _is_text, free)
        self.ids = list(dict.fromkeys([*pool, *ids])) if pool_is_id else ids
        [self.time] = self._main_columns("time_col", "ds", _is_time, free)
        [self.target] = self._main_columns("target_col", "y", _is_number, free)
        self.measures.append(self.target)
        unused = [name for name in free if name not in (*self.ids, self.time, self.target, *event_columns)]
        if unused and not (self.source.id_col and self.source.target_col):
            warn_of_notes(self.source.file, [f"Left out the columns {quote_some(unused)}."])
        size = f"{pluralise(self.folder.rows, 'row')} in {pluralise(len(self.folder.files), 'file')}"
        say(f"Found {size}. {describe_columns(self.ids, self.time, self.target)}")

    def _require(self, keyword: str, names: Sequence[str]) -> list[str]:
        """The data's spelling of the columns that an option names."""
        for name in names:
            if self.find(name) is None:
                raise ValueError(f"{option(keyword, name)}: {self.folder.path} has only {quote_some(self.names, 12)}.")
        return [self.spell(name) for name in names]

    def _main_columns(self, keyword: str, usual: str, suits: Callable[[Any], bool], free: list[str]) -> list[str]:
        """Those that the option names, or else the one with the `usual` name, or else the only one whose type suits."""
        if given := getattr(self.source, keyword):
            return self._require(keyword, given)
        if own := self.find(usual):
            return [own]
        found = [name for name in free if suits(self.folder.type_of(name))]
        if keyword != "id_col":  # A subfolder's name, as in year=2024, is not the value.
            found = [name for name in found if name in self.folder.files[0].schema.names]
        if len(found) != 1:
            raise ValueError(
                f"{self.folder.path} has the columns {quote_some(free, 12)}. Name one with {option(keyword)}."
            )
        return found

    def kind_of(self, name: str) -> RegressorKind:
        [kind] = self._schema(self.folder, [name]).types
        return "flag" if kind == pa.bool_() else "number" if _is_number(kind) else "category"

    def column_parts(self, name: str) -> Iterator[pd.Series]:
        return (as_frame(table)[name] for table in self._read(self.folder, [name]))

    def open_table(self, path: str, read: Callable[[str], pd.DataFrame]) -> pd.DataFrame | Folder:
        """A folder that has the ids is cut along with the data. One without is for every series, and so is small."""
        if not os.path.isdir(os.path.expanduser(path)):
            return read(path)
        folder = _open_folder(path)
        has_ids = set(self.ids) <= set(folder.names)
        return folder if has_ids else as_frame(pa.concat_tables(self._read(folder, folder.names)))

    def _read(self, folder: Folder, names: list[str]) -> Iterator[pa.Table]:
        return (table for chunk in folder.chunks(self._schema(folder, names), []) for table in chunk.tables())

    def _schema(self, folder: Folder, names: list[str]) -> pa.Schema:
        """Ids have the data's types in every folder."""
        stored = {name: (self.folder if name in self.ids else folder).type_of(name) for name in names}
        labels = set(self.names) - set(self.measures)
        return pa.schema({name: working_type(kind, name in labels) for name, kind in stored.items()})

    def run(
        self, function: Function, options: Options, tables: Mapping[str, Getter], notes: Getter | None = None
    ) -> Run:
        paths = self.wanted.tables
        with (
            unwind_on_signal(),
            atomic_folders(paths) as drafts,
            _workers(self.source.scheduler, options.get("n_jobs")),
            warnings.catch_warnings(action="ignore", category=fastes.SeriesWarning),  # Each part would have its own.
        ):
            call, parts = self._cut(function, options, scratch=drafts["output"].parent)
            saver = Saver({name: tables[name] for name in paths}, notes, drafts, self.stored_types(self.folder))
            saved = saver.save(call.job(), run_calls(call, parts), PROGRESS_LABELS[function.__name__])
        if saved.failures.causes:
            warn(str(saved.failures))
        for name, path in paths.items():
            say(f"Wrote {pluralise(saved.rows[name], 'row')} to {path}.")
        return Run(saved.notes)

    def _cut(self, function: Function, options: Options, scratch: Path) -> tuple[Call, DaskParts[Call]]:
        """The function's call on empty tables, and on each part."""

        def open_files(folder: Folder, names: Sequence[Any]) -> Files:
            return Files(folder, self._schema(folder, list(names)), self.ids, scratch)

        sides = {name: open_files(each, each.names) for name, each in options.items() if isinstance(each, Folder)}
        others = {name: each for name, each in options.items() if name != "horizon"}
        others |= {name: side.empty() for name, side in sides.items()}
        call = Call(JOBS[function], pd.DataFrame(columns=self.names), options["horizon"], others)
        data = open_files(self.folder, call.job().needed_columns())
        dates = self._parse_text_dates()
        convert = partial(_convert_times, self.source, self.time, dates)
        call = replace(call, data=convert(data.empty()))
        last = None if has_own_plan(function, options) else self._last_with_value(data, convert)
        return call, cut_call(call, data, sides).map(_prepare_part, convert, self.time, self.target, last)

    def _parse_text_dates(self) -> pd.Series | None:
        """The date of each text, as in a file. Only the whole column tells the order of its fields, or its offsets."""
        if self._schema(self.folder, [self.time]).types != [TEXT]:
            return None
        texts = pd.Index(sorted({text for part in self.column_parts(self.time) for text in part.dropna().unique()}))
        notes: list[str] = []
        dates = parse_dates(texts, self.time, self.source.date_order, notes, self.source.clock)
        if not dates.valid.any():
            raise ValueError(f"Column {self.time!r} holds no dates. Name another with {option('time_col')}.")
        warn_of_notes(self.source.file, notes)
        return pd.Series(dates.values, texts)[dates.valid]

    def _last_with_value(self, data: Files, convert: Convert) -> Any:
        """The last time that has a value, if there are later ones."""
        if (has_value := data.times_with_values(self.time, self.target)) is None:
            return None
        times = convert(pd.DataFrame({self.time: has_value.index}))[self.time]
        last = times[has_value.to_numpy()].max()
        if pd.isna(last) or not len(blank := times[times > last].sort_values()):
            return None
        periods = quote_some(map(format_date, blank))
        warn_of_notes(self.source.file, [f"Left out the periods at the end that have no values: {periods}."])
        return last


def _convert_times(source: Source, time: str, dates: pd.Series | None, part: pd.DataFrame) -> pd.DataFrame:
    return source.in_zone(part if dates is None else look_up_times(part, time, dates), time)


def _prepare_part(call: Call, convert: Convert, time: str, target: str, last: Any) -> Call:
    """Leave out the dates after `last`, which are blank for every series, and give each series a shared plan."""
    part = convert(call.data)
    if last is not None:
        part = part[part[target].notna() | ~(part[time] > last).fillna(False)]
    return replace(call, data=part, options=share_plan(call.options, part))


def _open_folder(path: str) -> Folder:
    folder = Folder.of(path)
    if folder.left_out:
        say(
            f"Left out {pluralise(len(folder.left_out), 'file')} of {path} in other formats: "
            f"{quote_some(folder.left_out)}."
        )
    return folder


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _is_text(kind: pa.DataType) -> bool:
    return working_type(kind, is_label=False) == TEXT


def _is_time(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(working_type(kind, is_label=False))


@contextmanager
def _workers(scheduler: str | None, n_jobs: int | None) -> Iterator[None]:
    """Let Dask run on the threads of this machine, or on the cluster at an address."""
    if scheduler is None:
        check_jobs(n_jobs)
        with dask.config.set(scheduler="threads", num_workers=effective_n_jobs(n_jobs or -1)):
            yield
        return
    distributed = import_extra("distributed", "dask", "A cluster")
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
