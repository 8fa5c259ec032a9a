"""A verb on a Dask DataFrame: its parts are arranged and surveyed now, and its tables are computed when asked for."""

from collections.abc import Callable
from functools import cached_property
from operator import attrgetter, methodcaller
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
from dask.dataframe.utils import clear_known_categories
from dask.delayed import Delayed

from fastes.base.errors import invalid
from fastes.data import whole
from fastes.data.failures import warn
from fastes.data.tally import Tally
from fastes.partitioned.arranging import arranged
from fastes.partitioned.frames import Frame, dtypes_of, open_categoricals
from fastes.partitioned.jobs import ACROSS_PARTS, Done, Job, columns_for, nothing_left, sample_of
from fastes.partitioned.pieces import with_types
from fastes.partitioned.settling import settled
from fastes.partitioned.tasks import task

Getter = Callable[[Any], pd.DataFrame]
OTHER_TABLES = {
    "forecast": ("summary", "effects", "contributions", "fitted"),
    "grid_search": ("leaderboard", "best"),
    "backtest": (),
}


class Tables:
    """The tables of a result, as lazy Dask DataFrames. `dask.compute(a, b)` runs the verb once for both.

    Every verb has `table` and `failures`. A forecast has `summary`, `effects`, `contributions`, `fitted` and `total()`,
    and a search has `leaderboard`, which is its `table`, and `best`.
    """

    _others: tuple[str, ...] = ()

    def __init__(self, job: Job, data: dd.DataFrame) -> None:
        sides, job = _sides_apart(job)
        data = _flat(data)
        data = data[columns_for(job.settings, list(data.columns))]
        job.check(data._meta, {name: frame._meta for name, frame in sides.items()})
        sources = {name: Frame(frame) for name, frame in sides.items()}
        parts, splits_pools = arranged(Frame(data), job.names.keys, job.pool, sources)
        calls = [(job.run, list(part), *part.values()) for part in parts]
        surveys = [(_only_ask, *call) for call in calls]
        answers, _ = settled(surveys, "Surveying", splits_pools, None if splits_pools else _last_stage(job))
        known = task(dict, answers)
        self._job, self._splits_pools, self._others = job, splits_pools, OTHER_TABLES[job.verb.__name__]
        self._open = open_categoricals(data._meta)
        self._parts = [task(_run, known, splits_pools, *call) for call in calls]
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
        are_alike = self._splits_pools and self._job.is_by_pool(sample)  # Every part has all the pools' rows.
        parts, meta = [self._typical] if are_alike else self._parts, self._meta(sample)
        return _from_tasks([task(_table, getter, part, sample, meta, warns) for part in parts], meta)

    def _meta(self, sample: pd.DataFrame) -> pd.DataFrame:
        return clear_known_categories(sample[:0], [name for name in self._open if name in sample], index=False)


def _flat(frame: dd.DataFrame) -> dd.DataFrame:
    return frame if frame.index.name is None or frame.index.name in frame.columns else frame.reset_index()


def _sides_apart(job: Job) -> tuple[dict[str, dd.DataFrame], Job]:
    """The tables that are cut along with the data, and the job with the others loaded, as every part needs them."""
    sides, settings = {}, dict(job.settings)
    for name in (name for name, each in job.settings.items() if isinstance(each, dd.DataFrame)):
        frame = _flat(settings.pop(name))
        if name in ("future", "params") and set(job.names.keys) <= set(frame.columns):
            sides[name] = frame
        else:
            settings[name] = frame.compute()
    return sides, Job(job.verb, settings)


def _last_stage(job: Job) -> str:
    """Where a survey of whole pools can stop, as the verb will ask no more."""
    if job.verb.__name__ == "grid_search":
        return "forms"
    if job.pool is not False:
        return "pools"
    return "windows" if job.verb.__name__ == "backtest" else "panel"


def _first_with_numbers(parts: list[Delayed]) -> Delayed:
    """Its tables show Dask the columns of all."""
    tallies = []
    for part in parts:
        has_numbers, tally = task(_review, part).compute()
        if has_numbers:
            return part
        if tally:
            tallies.append(tally)
    raise nothing_left(tallies)


def _only_ask(function: Callable[..., Any], *arguments: Any) -> None:
    function(*arguments)


def _run(answers: whole.Answers, splits_pools: bool, function: Callable[..., Any], *arguments: Any) -> Done | None:
    with whole.working_on(whole.Part(answers, splits_pools)):
        return function(*arguments)


def _review(done: Done | None) -> tuple[bool, Tally | None]:
    return (False, None) if done is None else (done.has_numbers, done.failures.tally())


def _main_table(result: Any) -> pd.DataFrame:
    if isinstance(result, pd.DataFrame):
        return pd.DataFrame(dict(result.items()), copy=False)  # Without the backtest's history and times.
    return result.table if hasattr(result, "table") else result.leaderboard


def _sample(getter: Getter, done: Done) -> pd.DataFrame:
    return sample_of(getter(done.result))


def _table(getter: Getter, done: Done | None, sample: pd.DataFrame, meta: pd.DataFrame, warns: bool) -> pd.DataFrame:
    if done is None:
        return meta
    if warns and not done.failures.ok.all():
        warn(f"In one part of the data, {done.failures.tally()}")
    return _like(done.rows_like(sample) if done.result is None else getter(done.result), meta)


def _failed(done: Done | None, meta: pd.DataFrame | None) -> pd.DataFrame | None:
    if done is None:
        return meta
    table = done.failed().astype({"status": str, "reason": str}).reset_index(drop=True)
    return table[:0] if meta is None else _like(table, meta)


def _like(table: pd.DataFrame, meta: pd.DataFrame) -> pd.DataFrame:
    return with_types(table, dtypes_of(meta))


def _from_tasks(tasks: list[Delayed], meta: pd.DataFrame) -> dd.DataFrame:
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(tasks, meta, verify_meta=False)
