"""Run a job on data in parts: cut its call into one for each part, find the table's facts, and map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from fastes.data.failures import Failures, NoSeriesLeft
from fastes.data.jobs import Job
from fastes.data.pools import pool_columns
from fastes.partitioned.pieces import Piece, Source
from fastes.partitioned.shuffle import arrange_parts
from fastes.partitioned.tasks import DaskParts, Dropped


@dataclass(frozen=True)
class Call:
    """A function's arguments, of which the data and some tables differ from part to part."""

    job_type: type[Job]
    data: pd.DataFrame
    horizon: int
    options: Mapping[str, Any]

    def job(self) -> Job:
        return self.job_type(self.data, self.horizon, **self.options)


def cut_call(call: Call, data: Source, sides: Mapping[str, Source]) -> DaskParts[Call]:
    """`call` has empty tables in place of the data and of `sides`, the options that are cut along with it."""
    job = call.job()
    parts, splits_pools = arrange_parts(data, job.id_columns, job.pool, sides)
    pieces: DaskParts[tuple[Piece, ...]] = DaskParts([tuple(part.values()) for part in parts], (), splits_pools)
    return pieces.map(_load, call, list(sides))


def _load(pieces: tuple[Piece, ...], call: Call, sides: list[str]) -> Call:
    data, *tables = (piece.frame() for piece in pieces)
    return replace(call, data=data, options={**call.options, **dict(zip(sides, tables, strict=True)), "n_jobs": 1})


def run_calls(call: Call, parts: DaskParts[Call]) -> "DaskParts[Done]":
    """The facts are found now, and the last pass is left to the caller. A lone part is the whole table."""
    jobs = parts.map(_job_of_part)
    serial = replace(call, options={**call.options, "n_jobs": 1}).job()
    return jobs.map(_run, serial.find_facts(jobs) if len(jobs.inputs) > 1 else None, jobs.splits_pools)


def _job_of_part(call: Call) -> Any:
    return call.job() if len(call.data) else Dropped(None)


def _run(job: Job, facts: Any, splits_pools: bool) -> "Done":
    try:
        outcome = job.run(facts)
    except NoSeriesLeft as error:
        named = [] if splits_pools else pool_columns(job.pool)
        pools = job.data[named].dropna().drop_duplicates() if named else pd.DataFrame()
        return Done(None, error.failures, pools, False)
    return Done(outcome.make_result(), outcome.failures, pd.DataFrame(), outcome.has_numbers)


@dataclass(frozen=True)
class Done:
    """What became of one part."""

    result: Any  # None if the function gave up, as no series of the part was left.
    failures: Failures
    pools: pd.DataFrame  # The labels of the part's pools, if there is no result.
    has_numbers: bool

    def failed(self) -> pd.DataFrame:
        """The ids, status and reason of each series that failed."""
        assert self.failures.ids is not None
        lost = ~self.failures.ok
        return self.failures.ids[lost].assign(status="failed", reason=self.failures.reasons()[lost])

    def rows_like(self, sample: pd.DataFrame) -> pd.DataFrame:
        """In place of a result's table, what it has for failed series. `sample` is a row of another part's."""
        if "status" not in sample:
            return sample[:0]
        labels = self.failed()
        if not set(labels.columns[:-2]) <= set(sample):
            labels = self.pools.assign(status="failed")
        usual = {"rank": 1, "windows": 0, "period": 1, **sample.iloc[0].filter(["convention", "initial"])}
        rows = labels.assign(**{name: value for name, value in usual.items() if name not in labels})
        others = sample.columns.difference(rows.columns)
        return rows.reindex(columns=sample.columns).astype(dict(sample.dtypes[others])).reset_index(drop=True)


def sample_of(table: pd.DataFrame) -> pd.DataFrame:
    """Its first row, which unlike a slice keeps no other in memory."""
    return pd.DataFrame({name: column.take(range(min(len(table), 1))) for name, column in table.items()})


def is_shared(table: pd.DataFrame, job: Job, parts: DaskParts[Done]) -> bool:
    """Whether every part gives the same rows of a result's table: those of pools that lie in several."""
    return parts.splits_pools and not set(job.id_columns) <= set(table)
