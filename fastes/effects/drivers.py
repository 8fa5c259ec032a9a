"""What the user says drives demand."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from fastes.base.arguments import Data, Table
from fastes.base.errors import OptionError, invalid, option, option_value
from fastes.data.dataframes import as_table, column_names
from fastes.data.pools import pool_columns
from fastes.data.rows import Names
from fastes.effects.holidays import is_region

MOST_REGRESSORS = 50


@dataclass(frozen=True, eq=False)
class Drivers:
    regressors: tuple[Hashable, ...] = ()
    holidays: Hashable = None  # A region's code, or a column of them.
    events: pd.DataFrame | None = None
    exclude: Hashable = None
    pool: Hashable = False
    calendar: bool = True  # Whether the year and the days of the month may be learned.

    @classmethod
    def of(
        cls,
        regressors: Hashable | Sequence[Hashable] = None,
        holidays: Hashable = None,
        events: Table | None = None,
        exclude: Hashable = None,
        pool: Hashable = False,
    ) -> "Drivers":
        names = regressors if isinstance(regressors, list | tuple | pd.Index) else [regressors]
        if not all(isinstance(name, Hashable) for name in names):
            raise invalid("regressors", "must be the name of a column, or a list of them.")
        if not isinstance(holidays, Hashable):
            raise invalid("holidays", "must be one code, or the name of a column with each series' code.")
        if not isinstance(exclude, Hashable):
            raise invalid("exclude", "must be the name of one column.")
        names = tuple(dict.fromkeys(name for name in names if name is not None))
        if len(names) > MOST_REGRESSORS:
            raise invalid("regressors", f"names {len(names)} columns; the limit is {MOST_REGRESSORS}. Use fewer.")
        table = as_table(events)
        if table is not None and (not isinstance(table, pd.DataFrame) or "event" not in table):
            raise invalid("events", "must be a table with a column of dates, and their names in the column 'event'.")
        return cls(names, holidays, table, exclude, False if pool is None else pool)

    @property
    def named(self) -> bool:
        """Whether there is any effect that has a name."""
        return bool(self.regressors) or self.holidays is not None or self.events is not None

    @property
    def given(self) -> bool:
        return self.named or self.exclude is not None or self.pool is not False

    def group_columns(self, data: Data, names: Names) -> tuple[Hashable, ...]:
        """Those of the data that name a series' pool, its holidays or its events."""
        groups = pool_columns(self.pool)
        if self.holidays is not None or self.events is not None:
            columns = column_names(data)
            groups += self._holiday_columns(columns) + self._event_columns(columns, names)
        return tuple(groups)

    def _holiday_columns(self, columns: list[Hashable]) -> list[Hashable]:
        if self.holidays in columns:
            return [self.holidays]
        if self.holidays is not None and not is_region(self.holidays):
            raise OptionError(
                f"{option('holidays', self.holidays)} is neither a column of the data nor a code of the holidays "
                f"package. Give a country, such as {option_value('US')}, or a region, such as {option_value('DE-BY')}.",
                "holidays",
            )
        return []

    def _event_columns(self, columns: list[Hashable], names: Names) -> list[Hashable]:
        """The data's columns of groups, by which the events name their series."""
        taken = "event", names.time, names.target, *names.keys
        return [] if self.events is None else [name for name in self.events if name in columns and name not in taken]
