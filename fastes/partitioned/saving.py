"""A function from a folder to folders. Each part saves its own files, and the caller learns only counts."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from fastes.data.failures import FailureCounts
from fastes.data.jobs import Job
from fastes.files.writing import write_parquet
from fastes.partitioned.parquet import Folder
from fastes.partitioned.pieces import Piece, Source, as_frame
from fastes.partitioned.running import Done, is_shared, sample_of
from fastes.partitioned.shuffle import shuffle_on_disk
from fastes.partitioned.stored_types import with_stored_types
from fastes.partitioned.tasks import DaskParts, Dropped, gathered, kept, nothing_left, task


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

    def shuffle(self, keys: Sequence[Hashable], count: int) -> list[Any]:
        return shuffle_on_disk(self.pieces, keys, count, self.scratch)

    def times_with_values(self, time: str, target: str) -> pd.Series | None:
        """Whether any row has a value, for each time. None if all have, which the values alone are enough to tell."""
        pieces = self.folder.chunks(self.schema, ids=[])  # Which need not hold whole series, and so read no id.
        if not any(gathered([task(_has_blanks, piece, target) for piece in pieces], "Looking for blanks")):
            return None
        found = gathered([task(_times_with_values, piece, time, target) for piece in pieces], "Looking for blanks")
        return pd.concat(found).groupby(level=0).any()


def _has_blanks(piece: Piece, target: str) -> bool:
    return any(as_frame(table)[target].isna().any() for table in piece.tables([target]))


def _times_with_values(piece: Piece, time: str, target: str) -> pd.Series:
    frames = map(as_frame, piece.tables([time, target]))
    return pd.concat([frame[target].notna().groupby(frame[time]).any() for frame in frames])


@dataclass(frozen=True)
class Receipt:
    """What the caller learns of one part."""

    failures: FailureCounts
    has_numbers: bool = False
    rows: dict[str, int] = field(default_factory=dict)  # By table, as are the samples.
    samples: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: Any = None
    unsaved: Done | None = None  # If the function gave up, the part's rows wait for another's samples.


class Saved(NamedTuple):
    rows: Mapping[str, int]
    failures: FailureCounts
    notes: list[Any]


@dataclass(frozen=True)
class Saver:
    tables: Mapping[str, Callable[[Any], pd.DataFrame]]  # From a result to the table for each draft.
    notes: Callable[[Any], Any] | None  # From a result to a few facts for the caller.
    drafts: Mapping[str, Path]
    types: Mapping[str, pa.DataType]  # In which the data stores its ids and times.

    def save(self, job: Job, parts: DaskParts[Done], doing: str) -> Saved:
        results = kept(parts.tasks("save", finish=self._save), doing)
        found = gathered([task(_without_series, each) for each in results], doing)
        receipts = {number: each for number, each in enumerate(found) if each}
        failures = [each.failures for each in receipts.values()]
        if not (sound := [number for number, each in receipts.items() if each.has_numbers]):
            raise nothing_left(failures)

        typical = receipts[sound[0]]
        numbers = [number for number, each in receipts.items() if not each.samples]
        late = [task(self._save_failed, number, results[number], typical.samples) for number in numbers]
        rows = Counter[str]()
        for counts in [each.rows for each in receipts.values()] + gathered(late, doing):
            rows.update(counts)
        for name, sample in typical.samples.items():
            if is_shared(sample, job, parts):
                rows[name] = typical.rows[name]
                for number in receipts.keys() - {sound[0]}:
                    self._path(name, number).unlink()
        return Saved(rows, FailureCounts.join(failures), [receipts[number].notes for number in sound])

    def _save(self, done: Done, number: int) -> Receipt:
        if done.result is None:
            return Receipt(done.failures.counts(), unsaved=done)
        tables = {name: getter(done.result) for name, getter in self.tables.items()}
        samples = {name: sample_of(table) for name, table in tables.items()}
        notes = self.notes(done.result) if self.notes and done.has_numbers else None
        return Receipt(done.failures.counts(), done.has_numbers, self._write(number, tables), samples, notes)

    def _save_failed(self, number: int, receipt: Receipt, samples: dict[str, pd.DataFrame]) -> dict[str, int]:
        assert receipt.unsaved is not None
        return self._write(number, {name: receipt.unsaved.rows_like(sample) for name, sample in samples.items()})

    def _write(self, number: int, tables: Mapping[str, pd.DataFrame]) -> dict[str, int]:
        for name, frame in tables.items():
            table = with_stored_types(frame, self.types)
            repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
            write_parquet(table, self._path(name, number), use_dictionary=repeating)
        return {name: len(table) for name, table in tables.items()}

    def _path(self, name: str, number: int) -> Path:
        return self.drafts[name] / f"part-{number:05}.parquet"


def _without_series(receipt: Receipt | Dropped) -> Receipt | None:
    return None if isinstance(receipt, Dropped) else replace(receipt, unsaved=None)
