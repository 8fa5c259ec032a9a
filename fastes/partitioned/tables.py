"""A job on a Dask DataFrame: its parts are arranged and surveyed now, and its tables are computed when asked for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
from dask.dataframe.utils import clear_known_categories
from dask.delayed import Delayed

from fastes.base.errors import invalid
from fastes.data.calendars.times import as_times
from fastes.data.failures import FailureCounts, warn
from fastes.data.jobs import ACROSS_PARTS, Job
from fastes.data.rows import parse_names
from fastes.partitioned.pieces import dtypes_of, look_up_times, unknown_categoricals, with_types
from fastes.partitioned.running import Call, Done, cut_call, is_shared, run_calls, sample_of
from fastes.partitioned.shuffle import DaskSource
from fastes.partitioned.tasks import Dropped, nothing_left, task

Getter = Callable[[Any], pd.DataFrame]


class Tables:
    """The tables of a result, as lazy Dask DataFrames. `dask.compute(a, b)` runs the function once for both.

    Each has `table` and `failures`. A forecast has `summary`, `effects`, `contributions`, `fitted` and `total()`,
    and a search has `leaderboard`, which is its `table`, and `best`.
    """

    _others: tuple[str, ...] = ()

    def __init__(self, job_type: type[Job], data: dd.DataFrame, horizon: int, options: Mapping[str, Any]) -> None:
        frames = {name: _flat(each) for name, each in options.items() if isinstance(each, dd.DataFrame)}
        ids = set(parse_names({"id_col": options.get("id_col", "unique_id")}).keys)
        sides = {
            name: each for name, each in frames.items() if name in ("future", "params") and ids <= set(each.columns)
        }
        # Any other table is for every part, and so is small.
        stand_ins = {name: each._meta if name in sides else each.compute() for name, each in frames.items()}
        data = _with_parsed_times(_flat(data), options.get("time_col", "ds"))
        call = Call(job_type, data._meta, horizon, {**options, **stand_ins})
        self._job = call.job()
        data = data[self._job.needed_columns()]
        call = replace(call, data=data._meta)
        self._done = run_calls(
            call, cut_call(call, DaskSource(data), {name: DaskSource(each) for name, each in sides.items()})
        )
        self._others, self._open = job_type.other_tables, unknown_categoricals(data._meta)
        self._parts = self._done.tasks("run")
        self._typical = _first_with_numbers(self._parts)

    @cached_property
    def table(self) -> dd.DataFrame:
        """Computing it warns of each part's failures."""
        return self._frame(_main_table, warns=True)

    @cached_property
    def failures(self) -> dd.DataFrame:
        """The ids, status and reason of the series that failed."""
        meta = self._meta(task(_failed, self._typical, None).compute())
        return _from_tasks([task(_failed, part, meta) for part in self._parts], meta)

    def total(self, steps: Any = None, every: Any = None, by: Any = None, **options: Any) -> dd.DataFrame:
        """As `Forecast.total`, for each series by itself."""
        if by is not None:
            raise invalid("by", f"{ACROSS_PARTS} Sum the forecasts with Dask's groupby, which gives no intervals.")
        return self._frame(methodcaller("total", steps, every, **options))

    def __getattr__(self, name: str) -> dd.DataFrame:
        if name not in self._others:
            raise AttributeError(f"This result has no {name!r}. It has {['table', 'failures', *self._others]}.")
        return self._frame(attrgetter(name))

    def _frame(self, getter: Getter, warns: bool = False) -> dd.DataFrame:
        sample = task(_sample, getter, self._typical).compute()
        parts = [self._typical] if is_shared(sample, self._job, self._done) else self._parts
        meta = self._meta(sample)
        return _from_tasks([task(_table, getter, part, sample, meta, warns) for part in parts], meta)

    def _meta(self, sample: pd.DataFrame) -> pd.DataFrame:
        return clear_known_categories(sample[:0], [name for name in self._open if name in sample], index=False)


def _flat(frame: dd.DataFrame) -> dd.DataFrame:
    return frame if frame.index.name is None or frame.index.name in frame.columns else frame.reset_index()


def _with_parsed_times(frame: dd.DataFrame, time: Any) -> dd.DataFrame:
    """Dates in text are parsed together, since by itself a partition may show only one of their UTC offsets."""
    if time not in frame.columns or not pd.api.types.is_string_dtype(frame.dtypes[time]):
        return frame
    texts = pd.Index(frame[time].dropna().drop_duplicates().compute())
    if texts.inferred_type != "string" or (times := as_times(texts, time)).type.unit is None:
        return frame
    dates = pd.Series(times.type.restore(times.utc), texts)
    dates = dates if times.unknown is None else dates.mask(times.unknown)
    return frame.map_partitions(
        partial(look_up_times, time=time, dates=dates), meta=look_up_times(frame._meta, time, dates)
    )


def _first_with_numbers(parts: list[Delayed]) -> Delayed:
    """Its tables show Dask the columns of all."""
    failures = []
    for part in parts:
        has_numbers, counts = task(_review, part).compute()
        if has_numbers:
            return part
        if counts:
            failures.append(counts)
    raise nothing_left(failures)


def _review(done: Done | Dropped) -> tuple[bool, FailureCounts | None]:
    return (False, None) if isinstance(done, Dropped) else (done.has_numbers, done.failures.counts())


def _main_table(result: Any) -> pd.DataFrame:
    if isinstance(result, pd.DataFrame):
        return pd.DataFrame(dict(result.items()), copy=False)  # Without the backtest's history and times.
    return result.table if hasattr(result, "table") else result.leaderboard


def _sample(getter: Getter, done: Done) -> pd.DataFrame:
    return sample_of(getter(done.result))


def _table(getter: Getter, done: Done | Dropped, sample: pd.DataFrame, meta: pd.DataFrame, warns: bool) -> pd.DataFrame:
    if isinstance(done, Dropped):
        return meta
    if warns and not done.failures.ok.all():
        warn(f"In one part of the data, {done.failures.counts()}")
    return _like(done.rows_like(sample) if done.result is None else getter(done.result), meta)


def _failed(done: Done | Dropped, meta: pd.DataFrame | None) -> pd.DataFrame | None:
    if isinstance(done, Dropped):
        return meta
    table = done.failed().astype({"status": str, "reason": str}).reset_index(drop=True)
    return table[:0] if meta is None else _like(table, meta)


def _like(table: pd.DataFrame, meta: pd.DataFrame) -> pd.DataFrame:
    return with_types(table, dtypes_of(meta))


def _from_tasks(tasks: list[Delayed], meta: pd.DataFrame) -> dd.DataFrame:
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(tasks, meta, verify_meta=False)
