"""A verb from a folder to folders. Each part saves its own files, and the caller learns only counts."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fastes.data import whole
from fastes.data.tally import Tally
from fastes.partitioned.arranging import Source, arranged
from fastes.partitioned.jobs import Done, Job, nothing_left, sample_of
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


@dataclass(frozen=True)
class Receipt:
    """What became of one part."""

    tally: Tally
    has_numbers: bool = False
    rows: dict[str, int] = field(default_factory=dict)  # By table, as are the samples.
    samples: dict[str, pd.DataFrame] = field(default_factory=dict)
    remarks: Any = None
    unsaved: Done | None = None  # If the verb gave up, the part's rows wait for another's samples.


class Saved(NamedTuple):
    rows: Mapping[str, int]
    tally: Tally
    remarks: list[Any]


@dataclass(frozen=True)
class Saver:
    job: Job
    tables: Mapping[str, Callable[[Any], pd.DataFrame]]  # From a result to the table for each draft.
    remarks: Callable[[Any], Any] | None  # From a result to a few facts for the caller.
    drafts: Mapping[str, Path]

    def run(self, data: Files, sides: Mapping[str, Files], doing: str) -> Saved:
        self.job.check(data.empty(), {name: side.empty() for name, side in sides.items()})
        parts, splits_pools = arranged(data, self.job.names.keys, self.job.pool, sides)
        calls = [(self._save, number, list(part), *part.values()) for number, part in enumerate(parts)]
        _, results = settled(calls, doing, splits_pools)
        found = gathered([task(_without_series, each) for each in results], doing)
        receipts = {number: each for number, each in enumerate(found) if each}
        tallies = [each.tally for each in receipts.values()]
        if not (sound := [number for number, each in receipts.items() if each.has_numbers]):
            raise nothing_left(tallies)

        typical = receipts[sound[0]]
        numbers = [number for number, each in receipts.items() if not each.samples]
        late = [task(self._save_failed, number, results[number], typical.samples) for number in numbers]
        rows = Counter[str]()
        for counts in [each.rows for each in receipts.values()] + gathered(late, doing):
            rows.update(counts)
        for name, sample in typical.samples.items():
            if splits_pools and self.job.is_by_pool(sample):  # Every part has saved the same rows.
                rows[name] = typical.rows[name]
                for number in receipts.keys() - {sound[0]}:
                    self._path(name, number).unlink()
        return Saved(rows, Tally.joined(tallies), [receipts[number].remarks for number in sound])

    def _save(self, number: int, arguments: list[str], *pieces: Piece) -> Receipt | None:
        for name in self.tables:  # An earlier pass may have guessed wrong.
            self._path(name, number).unlink(missing_ok=True)
        if (done := self.job.run(arguments, *pieces)) is None:
            return None
        if done.result is None:
            return Receipt(done.failures.tally(), unsaved=done)
        tables = {name: getter(done.result) for name, getter in self.tables.items()}
        samples = {name: sample_of(table) for name, table in tables.items()}
        with whole.aside():
            remarks = self.remarks(done.result) if self.remarks and done.has_numbers else None
        return Receipt(done.failures.tally(), done.has_numbers, self._write(number, tables), samples, remarks)

    def _save_failed(self, number: int, receipt: Receipt, samples: dict[str, pd.DataFrame]) -> dict[str, int]:
        assert receipt.unsaved is not None
        return self._write(number, {name: receipt.unsaved.rows_like(sample) for name, sample in samples.items()})

    def _write(self, number: int, tables: Mapping[str, pd.DataFrame]) -> dict[str, int]:
        for name, frame in tables.items():
            table = as_arrow(frame)
            repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
            pq.write_table(table, self._path(name, number), use_dictionary=repeating)
        return {name: len(table) for name, table in tables.items()}

    def _path(self, name: str, number: int) -> Path:
        return self.drafts[name] / f"part-{number:05}.parquet"


def _without_series(receipt: Receipt | None) -> Receipt | None:
    return receipt and replace(receipt, unsaved=None)
