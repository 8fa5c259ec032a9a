"""A function's call as a job, which can run on a whole table or, given the table's facts, on a part of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, NamedTuple, Self

from fastes.base.errors import invalid
from fastes.base.parts import Parts
from fastes.data.failures import Failures
from fastes.data.reading import Reading, check_columns

ACROSS_PARTS = "adds up series that lie in different parts of the data, so it needs them all in memory."


class Outcome(NamedTuple):
    make_result: Callable[[], Any]
    failures: Failures
    has_numbers: bool  # Whether any series got some.

    def report(self) -> Any:
        """For a whole table: warn of its failures and give the result, or raise if it has no numbers."""
        self.failures.report(fatal=not self.has_numbers)
        return self.make_result()


class Job(ABC):
    """Making one checks the options, and reads no row."""

    other_tables: ClassVar[tuple[str, ...]] = ()  # Those of its result that can be made part by part.
    data: Any
    readings: list[Reading]  # The ways in which it reads the data.
    pools: list[Hashable]  # The ways in which it pools the series, as `pool=` gives them.

    @abstractmethod
    def __init__(self, data: Any, horizon: int, **options: Any) -> None: ...

    @abstractmethod
    def find_facts(self, parts: Parts[Self]) -> Any:
        """All that `run` must be told of the table. `parts` are the same call on each part of it."""

    @abstractmethod
    def run(self, facts: Any = None) -> Outcome:
        """Without facts, the data is the whole table."""

    @property
    def id_columns(self) -> list[Hashable]:
        return self.readings[0].names.keys

    @property
    def pool(self) -> Hashable:
        """The series to keep in one part. True, as if all were one pool, if it pools them in several ways."""
        distinct = list(dict.fromkeys(pool for pool in self.pools if pool is not False))
        return len(distinct) > 1 or (distinct[0] if distinct else False)

    def needed_columns(self) -> list[Hashable]:
        """For data in parts. It raises for whatever the names of the columns show to be wrong."""
        if any(reading.levels for reading in self.readings):
            raise invalid("hierarchy", f"{ACROSS_PARTS} Load the table, or forecast without it.")
        needed = []
        for reading in self.readings:
            check_columns(self.data, reading)
            needed += [*reading.names.keys, reading.names.time, reading.names.target, *reading.further_columns]
        return [name for name in self.data.columns if name in needed]
