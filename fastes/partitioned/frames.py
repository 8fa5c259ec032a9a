"""A verb on a Dask DataFrame: its parts are arranged and surveyed now, and its tables are computed when asked for."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from operator import attrgetter, methodcaller
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
from dask.dataframe.utils import clear_known_categories, has_known_categories
from dask.delayed import Delayed

from fastes.base.errors import invalid
from fastes.data import whole
from fastes.data.failures import warn
from fastes.data.tally import Tally
from fastes.partitioned.arranging import Source, arranged
from fastes.partitioned.jobs import ACROSS_PARTS, Done, Job, sample_of
from fastes.partitioned.pieces import Loaded, as_arrow, hashes_of, with_types
from fastes.partitioned.settling import settled
from fastes.partitioned.spilling import spilled
from fastes.partitioned.tasks import cluster, task

HASH = "__fastes_hash__"
Getter = Callable[[Any], pd.DataFrame]


class Frame(Source):
    def __init__(self, frame: dd.DataFrame) -> None:
        self.frame, self.pieces = frame, _pieces(frame)

    @cached_property
    def rows(self) -> int:  # type: ignore[override]
        return len(self.frame)

    def shuffled(self, keys: Sequence[Hashable], count: int) -> list[Any]:
        """A cluster shuffles for itself. Dask's way on one machine would hold up to two gigabytes in a buffer."""
        frame, dtypes = self.frame, {name: _dtype(column) for name, column in self.frame._meta.items()}
        if cluster() is None:
            fewer = frame.repartition(npartitions=count) if frame.npartitions > count else frame
            return spilled(_pieces(fewer), keys, count, dask.config.get("temporary_directory", None), dtypes)
        hashed = frame.map_partitions(_hashed, keys, meta=_hashed(frame._meta, keys), enforce_metadata=False)
        moved = hashed.shuffle(HASH, npartitions=count, ignore_index=True).persist()
        return [task(_restored, each, dtypes) for each in moved.to_delayed()]


def _pieces(frame: dd.DataFrame) -> list[Delayed]:
    return [task(Loaded, each) for each in frame.to_delayed()]


def _dtype(column: pd.Series) -> Any:
    is_open = isinstance(column.dtype, pd.CategoricalDtype) and not has_known_categories(column)
    return "category" if is_open else column.dtype


def _hashed(frame: pd.DataFrame, keys: Sequence[Hashable]) -> pd.DataFrame:
    """Parts may differ in their categories, so the values travel."""
    plain = {name: _values(column) for name, column in frame.items()}
    return pd.DataFrame({**plain, HASH: hashes_of(as_arrow(frame[list(keys)]), keys)})


def _values(column: pd.Series) -> Any:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    return column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)


def _restored(frame: pd.DataFrame, dtypes: dict[Hashable, Any]) -> Loaded:
    return Loaded(with_types(frame.drop(columns=HASH), dtypes))


class Tables:
    """The tables of a result, as lazy Dask DataFrames. `dask.compute(a, b)` runs the verb once for both.

    Every verb has `table` and `failures`. A forecast has `summary`, `effects`, `contributions`, `fitted` and `total()`,
    and a search has `leaderboard`, which is its `table`, and `best`.
    """

    def __init__(self, job: Job, data: dd.DataFrame) -> None:
        sides = {name: _flat(each) for name, each in job.settings.items() if isinstance(each, dd.DataFrame)}
        sides, job = _by_series(sides, job)
        data = _flat(data)
        data = data[job.columns(list(data.columns))]
        job.check(data._meta, {name: frame._meta for name, frame in sides.items()})
        parts, splits_pools = arranged(Frame(data), job.names.keys, job.pool, {k: Frame(v) for k, v in sides.items()})
        calls = [(job.run, list(part), *part.values()) for part in parts]
        answers, _ = settled(
            [(_only_ask, *call) for call in calls], "Surveying", splits_pools, _last_stage(job, splits_pools)
        )
        known = task(dict, answers)
        self._job, self._splits_pools = job, splits_pools
        self._open = [name for name, column in data._meta.items() if isinstance(_dtype(column), str)]
        self._parts = [task(_run, known, splits_pools, *call) for call in calls]
        self._typical = self._first_with_numbers()

    @cached_property
    def table(self) -> dd.DataFrame:
        """Computing it warns of each part's failures."""
        return self._frame(_main_table, warns=True)

    @cached_property
    def failures(self) -> dd.DataFrame:
        """The ids, status and reason of the series that failed."""
        meta = self._meta(task(_failed, self._parts[self._typical], None).compute())
        return _from_tasks([task(_failed, part, meta) for part in self._parts], meta)

    def total(self, *arguments: Any, **options: Any) -> dd.DataFrame:
        """As `Forecast.total`, for each series by itself."""
        if options.get("by") is not None or len(arguments) > 2:
            raise invalid("by", f"{ACROSS_PARTS} Sum the forecasts with Dask's groupby, which gives no intervals.")
        return self._frame(methodcaller("total", *arguments, **options))

    def __getattr__(self, name: str) -> dd.DataFrame:
        if name not in OTHER_TABLES.get(vars(self).get("_job") and self._job.verb.__name__, ()):
            raise AttributeError(f"This result has no table {name!r}.")
        return self._frame(attrgetter(name))

    def _first_with_numbers(self) -> int:
        tallies = []
        for number, part in enumerate(self._parts):
            has_numbers, tally = task(_review, part).compute()
            if has_numbers:
                return number
            tallies += [tally] * (tally is not None)
        raise ValueError(Tally.joined(tallies) if tallies else "The data is empty: there is nothing to work on.")

    def _frame(self, getter: Getter, warns: bool = False) -> dd.DataFrame:
        sample, parts = task(_sample, getter, self._parts[self._typical]).compute(), self._parts
        if self._splits_pools and not set(self._job.names.keys) <= set(sample):  # Every part has all the pools' rows.
            parts = [parts[self._typical]]
        return _from_tasks(
            [task(_table, getter, part, sample, self._meta(sample), warns) for part in parts], self._meta(sample)
        )

    def _meta(self, sample: pd.DataFrame) -> pd.DataFrame:
        return clear_known_categories(sample[:0], [name for name in self._open if name in sample], index=False)


OTHER_TABLES = {"forecast": ("summary", "effects", "contributions", "fitted"), "grid_search": ("leaderboard", "best")}


def _flat(frame: dd.DataFrame) -> dd.DataFrame:
    return frame if frame.index.name is None or frame.index.name in frame.columns else frame.reset_index()


def _by_series(sides: dict[str, dd.DataFrame], job: Job) -> tuple[dict[str, dd.DataFrame], Job]:
    """The tables that are cut along with the data, and the job with the others loaded, as every part needs them."""
    cut = {
        name: side
        for name, side in sides.items()
        if name in ("future", "params") and set(job.names.keys) <= set(side.columns)
    }
    settings = {
        name: sides[name].compute() if name in sides else each for name, each in job.settings.items() if name not in cut
    }
    return cut, Job(job.verb, settings)


def _last_stage(job: Job, splits_pools: bool) -> str | None:
    """Where a survey can stop, as the verb will ask no more."""
    if splits_pools:
        return None
    if job.verb.__name__ == "grid_search":
        return "forms"
    if job.pool is not False and job.pool is not None:
        return "pools"
    return "windows" if job.verb.__name__ == "backtest" else "panel"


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
    return with_types(table, {name: _dtype(column) for name, column in meta.items()})


def _from_tasks(tasks: list[Delayed], meta: pd.DataFrame) -> dd.DataFrame:
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(tasks, meta, verify_meta=False)
