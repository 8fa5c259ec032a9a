"""What the calls that model data have in common: their options for input, their signatures, and how they are run."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Self, TypeVar

from fastes.base.arguments import Data, Table
from fastes.base.errors import invalid, option
from fastes.base.parallel import check_jobs
from fastes.data.jobs import Job
from fastes.data.reading import Reading
from fastes.data.rows import Gaps, Names, parse_names
from fastes.effects.drivers import Drivers

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(eq=False, kw_only=True, repr=False)
class Inputs:
    """What to read, and what drives it. An option is a field, and `__post_init__` checks it and stores what follows."""

    regressors: Hashable | Sequence[Hashable] = None
    future: Table | None = None
    holidays: Hashable = None
    events: Table | None = None
    exclude: Hashable = None
    pool: Hashable = False
    id_col: Hashable | list[Hashable] = "unique_id"
    time_col: Hashable = "ds"
    target_col: Hashable = "y"
    gaps: Gaps = None
    n_jobs: int | None = None

    given: dict[str, Any] = field(init=False)  # The keywords that were passed.
    names: Names = field(init=False)
    drivers: Drivers = field(init=False)

    def __new__(cls, *unnamed: Any, **given: Any) -> Self:
        if unnamed:
            raise TypeError(f"{cls.__name__} takes only keywords, such as method={unnamed[0]!r}.")
        if unknown := [name for name in given if name not in cls.option_names()]:
            raise TypeError(f"There is no argument {unknown[0]!r}. See help() on the function for those it takes.")
        self = super().__new__(cls)
        self.given = given
        return self

    @classmethod
    @cache
    def option_names(cls) -> list[str]:
        """Its own first, then those for input."""
        names = [each.name for each in fields(cls) if each.init]
        return sorted(names, key=Inputs.__dataclass_fields__.__contains__)

    def __post_init__(self) -> None:
        self.names = parse_names(
            {"id_col": self.id_col, "time_col": self.time_col, "target_col": self.target_col, "gaps": self.gaps}
        )
        check_jobs(self.n_jobs)
        self.drivers = Drivers.of(self.regressors, self.holidays, self.events, self.exclude, self.pool)
        if self.future is not None and not self.drivers.regressors:
            advice = f"Name them with {option('regressors', ...)}."
            raise invalid("future", f"holds the coming values of regressors. {advice}")

    def reading(self, data: Data, horizon: int, levels: Sequence[Sequence[Hashable]] = ()) -> Reading:
        """How `data` becomes a panel, with `horizon` coming steps of its regressors."""
        drivers = self.drivers
        return Reading(
            self.names,
            self.gaps,
            covariates=drivers.regressors,
            groups=drivers.group_columns(data, self.names),
            marks=() if drivers.exclude is None else (drivers.exclude,),
            levels=tuple(map(tuple, levels)),
            horizon=horizon,
        )


def takes_options(options: type[Inputs], without: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Show the fields of `options` in place of a function's `**options`, to `help()` and to editors."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
        shared = [options.__dataclass_fields__[name] for name in options.option_names() if name not in (*own, *without)]
        keywords = [
            inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default, annotation=each.type)
            for each in shared
        ]
        function.__signature__ = signature.replace(parameters=[*own.values(), *keywords])  # type: ignore[attr-defined]
        return function

    return decorate


def is_partitioned(data: Any) -> bool:
    return hasattr(type(data), "npartitions")


def run_job(job: type[Job], data: Data, horizon: int, options: Mapping[str, Any]) -> Any:
    """The job's result or, for a Dask DataFrame, its main table."""
    if is_partitioned(data) and hasattr(data, "columns"):
        return lazy_tables(job, data, horizon, options).table
    return job(data, horizon, **options).run().report()


def lazy_tables(job: type[Job], data: Any, horizon: int, options: Mapping[str, Any]) -> Any:
    if not is_partitioned(data) or not hasattr(data, "columns"):
        raise invalid("data", f"must be a Dask DataFrame with ids, dates and values, not a {type(data).__name__}.")
    from fastes.partitioned.tables import Tables  # It imports Dask.

    return Tables(job, data, horizon, options)
