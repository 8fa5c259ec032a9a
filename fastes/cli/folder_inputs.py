"""What a command on a folder reads: the columns of its data, and the files of parameters, futures and events."""

import os
from pathlib import Path
from typing import Any

import click
import pandas as pd
import pyarrow as pa

from fastes.base.display import counted
from fastes.base.errors import option
from fastes.cli import drivers
from fastes.cli.inputs import Source, saved_sets
from fastes.cli.process import say
from fastes.cli.values import listed
from fastes.data.panel import DataOptions
from fastes.files.cells import fold, some
from fastes.files.plans import Spelling, read_events, read_future
from fastes.partitioned.jobs import columns_for
from fastes.partitioned.parquet import Folder
from fastes.partitioned.pieces import TEXT, as_frame
from fastes.partitioned.saving import Files

USUAL = {"id_col": "unique_id", "time_col": "ds", "target_col": "y"}


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


KINDS = {"id_col": TEXT.equals, "time_col": pa.types.is_timestamp, "target_col": _is_number}


class Inputs:
    """`settings` are the API's, with names as the data spells them. `sides` are folders that are cut with the data."""

    def __init__(self, source: Source, settings: dict[str, Any], lists_pools: bool, scratch: Path) -> None:
        _check_reading(source)
        drivers.check(source, settings)
        self.folder, self.scratch, self.sides = _opened(source.file), scratch, dict[str, Files]()
        self.spelling = source.spelling
        self.settings = settings = self._with_names(settings)

        self.ids, [self.time], [target] = (self._columns(name, source.reading.get(name)) for name in USUAL)
        if lists_pools and isinstance(settings.get("pool"), str):  # A search lists a pool's sets under its series.
            self.ids = list(dict.fromkeys([settings["pool"], *self.ids]))
        columns = DataOptions(id_col=list(self.ids), time_col=self.time, target_col=target, gaps=source.gaps)
        settings |= columns
        if "events" in settings:
            settings["events"] = self._events(settings["events"], source.reading.get("time_col", ()))
        self.data = self._files(self.folder, list(map(str, columns_for(settings, self.folder.names))))
        say(f"Found {counted(self.folder.rows, 'row')} in {counted(len(self.folder.files), 'file')}.")

        if "grid" in settings:
            settings["grid"] = saved_sets(settings["grid"], {})
        if settings.get("top") == "all":
            settings["top"] = None
        for name in settings.keys() & {"params", "future"}:
            if os.path.isdir(os.path.expanduser(path := settings.pop(name))):
                self._add_folder(name, _opened(path))
            else:
                settings[name] = saved_sets(path, columns) if name == "params" else self._future(path)

    def _with_names(self, settings: dict[str, Any]) -> dict[str, Any]:
        settings = dict(settings)
        if "regressors" in settings:
            settings["regressors"] = [self._named(name, "regressors") for name in listed(settings["regressors"])]
        if "exclude" in settings:
            settings["exclude"] = self._named(settings["exclude"], "exclude")
        if "pool_by" in settings:
            settings["pool"] = self._named(settings.pop("pool_by"), "pool_by")
        if "holidays" in settings:
            settings["holidays"] = _spelt(settings["holidays"], self.folder) or settings["holidays"]
        return settings

    def _named(self, name: str, keyword: str) -> str:
        if (own := _spelt(name, self.folder)) is None:
            raise ValueError(f"{option(keyword, name)}: {self.folder.path} has only {some(self.folder.names, 12)}.")
        return own

    def _columns(self, keyword: str, given: tuple[str, ...] | None) -> list[str]:
        """Those given, or the one with the usual name, or the only one of its type."""
        if given:
            return [self._named(name, keyword) for name in given]
        if usual := _spelt(USUAL[keyword], self.folder):
            return [usual]
        claimed = [*self.settings.get("regressors", []), *map(self.settings.get, ("holidays", "exclude", "pool"))]
        free = [name for name in self.folder.names if name not in claimed and not name.startswith("__index_level_")]
        found = [name for name in free if KINDS[keyword](self.folder.type_of(name))]
        if keyword != "id_col":  # A folder's name, as in year=2024, is not the value.
            found = [name for name in found if name in self.folder.files[0].schema.names]
        if len(found) != 1:
            raise ValueError(f"{self.folder.path} has the columns {some(free, 12)}. Name one with {option(keyword)}.")
        say(f"Took {option(keyword, found[0])}.")
        return found

    def _files(self, folder: Folder, names: list[str]) -> Files:
        """Ids have the data's types in every folder."""
        schema = pa.schema({name: (self.folder if name in self.ids else folder).type_of(name) for name in names})
        return Files(folder, schema, [name for name in self.ids if name in names], self.scratch)

    def _add_folder(self, name: str, folder: Folder) -> None:
        """One without ids is for every series, and so is small."""
        files = self._files(folder, folder.names)
        if set(self.ids) <= set(folder.names):
            self.sides[name] = files
        else:
            self.settings[name] = as_frame(pa.concat_tables(table for each in files.pieces for table in each.tables()))

    def _events(self, path: str, time: tuple[str, ...]) -> pd.DataFrame:
        with drivers.naming(path):
            events = read_events(path, time, self.spelling)
        own = {name: _spelt(name, self.folder) for name in events.columns.drop(["ds", "event"])}
        for name in (name for name, spelt in own.items() if spelt is None):
            say(f"Left out the column {name!r} of {path}. The data lacks it, so it limits no event to some series.")
            events = events.drop(columns=name)
        return self._typed(events.rename(columns={**own, "ds": self.time}), self.folder.names)

    def _future(self, path: str) -> pd.DataFrame:
        types = {name: self.folder.type_of(name) for name in self.settings["regressors"]}
        kinds: Any = {
            name: "flag" if kind == pa.bool_() else "number" if _is_number(kind) else "category"
            for name, kind in types.items()
        }
        with drivers.naming(path):
            plan = read_future(path, self.ids, [self.time], kinds, self.spelling)
            return self._typed(plan.rename(columns={"ds": self.time}), self.ids)

    def _typed(self, table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        """A file's labels are text, where the data's may be numbers."""
        labels = [name for name in names if name in table and name not in (self.time, "event")]
        numbers = [name for name in labels if _is_number(self.folder.type_of(name))]
        return table.assign(**{name: pd.to_numeric(table[name].astype("string")) for name in numbers})


def _spelt(name: str, folder: Folder) -> str | None:
    names = folder.names
    return name if name in names else next((own for own in names if fold(own) == fold(name)), None)


def _opened(path: str) -> Folder:
    folder = Folder.of(path)
    if folder.left_out:
        say(f"Left out {counted(len(folder.left_out), 'file')} of {path} in other formats: {some(folder.left_out)}.")
    return folder


def _check_reading(source: Source) -> None:
    if source.freq is not None:
        raise click.UsageError("--aggregate is not for folders. Add the rows up first, with Dask or a database.")
    for name in source.reading.keys() - {*USUAL, *Spelling._fields}:
        raise click.UsageError(f"{option(name)} is not for folders, which hold a long table in Parquet.")
    for name in "time_col", "target_col":
        if len(source.reading.get(name, ())) > 1:
            raise click.UsageError(f"For a folder, {option(name)} names one column.")
