"""A verb from a folder to folders, which appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fastes.data import whole
from fastes.data.failures import warn
from fastes.data.tally import Tally
from fastes.files.writing import REMEDIES
from fastes.partitioned.arranging import Source, arranged
from fastes.partitioned.jobs import Done, Job, sample_of
from fastes.partitioned.parquet import Folder
from fastes.partitioned.pieces import Piece, as_arrow, as_frame
from fastes.partitioned.settling import settled
from fastes.partitioned.spilling import spilled
from fastes.partitioned.tasks import gathered, task


class Files(Source):
    """Some columns of a folder. A shuffle is kept in `scratch`."""

    def __init__(self, folder: Folder, schema: pa.Schema, ids: list[str], scratch: Path) -> None:
        self.folder, self.schema, self.scratch = folder, schema, scratch
        self.pieces, self.fits = folder.chunks(schema, ids), not folder.has_huge_groups

    @property
    def rows(self) -> int:
        return self.folder.rows

    def empty(self) -> pd.DataFrame:
        return as_frame(self.schema.empty_table())

    def shuffled(self, keys: Sequence[Hashable], count: int) -> list[Any]:
        return spilled(self.pieces, keys, count, self.scratch)


def check_destinations(paths: Sequence[str], reads: Sequence[str]) -> None:
    """Refuse now a folder that could not be saved later, or whose files would mix with others."""
    taken = {_real(path): "which this command reads" for path in reads}
    for path in paths:
        real = _real(path)
        for other, role in taken.items():
            if real.is_relative_to(other):
                raise ValueError(f"{path} is, or lies in, {other}, {role}. Choose a folder outside it.")
        if os.path.lexists(real) and (not real.is_dir() or not os.access(real, os.R_OK) or any(real.iterdir())):
            raise ValueError(f"{path} exists, and is not an empty folder. Remove it, or choose another name.")
        if os.path.ismount(real) or real == Path.cwd():
            raise ValueError(f"{path} is in use as a drive or as the working folder. Name a new folder inside it.")
        if not real.parent.is_dir() or not os.access(real.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written. Name a folder in one that exists and that you may change.")
        if any(other.is_relative_to(real) for other in taken):
            raise ValueError(f"{path} would hold another output. Put them side by side.")
        taken[real] = "which is another output"


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextmanager
def drafts_for(paths: Mapping[str, str]) -> Iterator[dict[str, Path]]:
    """Hidden folders beside these, which take their names if the block succeeds. The first does so last."""
    homes = {name: _real(path).with_name(f".fastes-unfinished-{secrets.token_hex(8)}") for name, path in paths.items()}
    drafts = {name: home / "unfinished" for name, home in homes.items()}
    try:
        for name, draft in drafts.items():
            homes[name].mkdir(mode=0o700 if _real(paths[name]).exists() else 0o777)
            draft.mkdir()
        yield drafts
        for name in reversed(drafts):
            if (real := _real(paths[name])).is_dir():
                shutil.copymode(real, drafts[name])
                real.rmdir()  # Which fails if it has got a file since.
            drafts[name].rename(real)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        remedy = REMEDIES.get(error.errno or 0, "Check the name, and that every worker can reach it.")
        raise ValueError(f"{next(iter(paths.values()))} cannot be written: {reason}. {remedy}") from error
    finally:
        for home in homes.values():
            with suppress(OSError):  # Under another name, tasks that are still running can add nothing to it.
                shutil.rmtree(home.rename(home.with_suffix(".removed")))


@dataclass(frozen=True)
class Saved:
    """What the caller learns of a part."""

    tally: Tally
    has_numbers: bool
    rows: dict[str, int]
    samples: dict[str, pd.DataFrame]
    remarks: Any = None
    gave_up: Done | None = None


@dataclass(frozen=True)
class Saver:
    job: Job
    tables: Mapping[str, Callable[[Any], pd.DataFrame]]  # From a result to the table for each draft.
    remarks: Callable[[Any], Any]  # From a result to a few facts for the caller.
    drafts: Mapping[str, Path]

    def run(self, data: Files, sides: Mapping[str, Files], doing: str) -> tuple[dict[str, int], list[Any]]:
        """The rows of each table, and the parts' remarks. It warns once of the series that failed."""
        self.job.check(data.empty(), {name: side.empty() for name, side in sides.items()})
        parts, splits_pools = arranged(data, self.job.names.keys, self.job.pool, sides)
        calls = [(self._save, number, list(part), *part.values()) for number, part in enumerate(parts)]
        _, results = settled(calls, doing, splits_pools)
        found = dict(enumerate(gathered([task(_without_series, each) for each in results], doing)))
        saved = {number: each for number, each in found.items() if each}
        if not saved:
            raise ValueError("The data is empty: there is nothing to work on.")
        tally = Tally.joined([each.tally for each in saved.values()])
        if (typical := next((number for number, each in saved.items() if each.has_numbers), None)) is None:
            raise ValueError(str(tally))

        samples, late = saved[typical].samples, [number for number, each in saved.items() if not each.samples]
        counts = gathered([task(self._save_failed, number, results[number], samples) for number in late], doing)
        rows = {
            name: sum(each.get(name, 0) for each in [*counts, *(each.rows for each in saved.values())])
            for name in samples
        }
        for name, sample in samples.items():
            if splits_pools and not set(self.job.names.keys) <= set(sample):  # Every part has all the pools' rows.
                rows[name] = saved[typical].rows[name]
                for number in saved.keys() - {typical}:
                    self._path(name, number).unlink()
        if tally.causes:
            warn(str(tally))
        return rows, [each.remarks for each in saved.values() if each.has_numbers]

    def _save(self, number: int, arguments: list[str], *pieces: Piece) -> Saved | None:
        for name in self.tables:  # An earlier pass may have guessed wrong.
            self._path(name, number).unlink(missing_ok=True)
        if (done := self.job.run(arguments, *pieces)) is None:
            return None
        if done.result is None:
            return Saved(done.failures.tally(), False, {}, {}, gave_up=done)
        tables = {name: getter(done.result) for name, getter in self.tables.items()}
        samples = {name: sample_of(table) for name, table in tables.items()}
        with whole.aside():
            remarks = self.remarks(done.result) if done.has_numbers else None
        return Saved(done.failures.tally(), done.has_numbers, self._write(number, tables), samples, remarks)

    def _save_failed(self, number: int, saved: Saved, samples: dict[str, pd.DataFrame]) -> dict[str, int]:
        assert saved.gave_up is not None
        return self._write(number, {name: saved.gave_up.rows_like(sample) for name, sample in samples.items()})

    def _write(self, number: int, tables: Mapping[str, pd.DataFrame]) -> dict[str, int]:
        for name, frame in tables.items():
            table = as_arrow(frame)
            repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
            pq.write_table(table, self._path(name, number), use_dictionary=repeating)
        return {name: len(table) for name, table in tables.items()}

    def _path(self, name: str, number: int) -> Path:
        return self.drafts[name] / f"part-{number:05}.parquet"


def _without_series(saved: Saved | None) -> Saved | None:
    return saved and replace(saved, gave_up=None)
