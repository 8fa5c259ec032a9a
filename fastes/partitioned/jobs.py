"""One verb on one part: the call, its failures, and the rows of a part in which every series failed."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from fastes.base.errors import OptionError, invalid, option
from fastes.compose.effects.drivers import Drivers
from fastes.data import whole
from fastes.data.failures import Failures, NoSeriesLeft
from fastes.data.panel import DataOptions, names_of
from fastes.data.pools import pool_columns
from fastes.data.rows import Names
from fastes.data.tally import Tally
from fastes.partitioned.pieces import Piece

DRIVERS = [field.name for field in fields(Drivers)]
ACROSS_PARTS = "adds up series that lie in different parts of the data, so it needs them all in memory."


def sample_of(table: pd.DataFrame) -> pd.DataFrame:
    """Its first row, which unlike a slice keeps no other in memory."""
    return pd.DataFrame({name: column.take(range(min(len(table), 1))) for name, column in table.items()})


def nothing_left(tallies: Sequence[Tally]) -> ValueError:
    """The error when no part has a result. A part with no rows has no tally."""
    return ValueError(str(Tally.joined(tallies)) if tallies else "The data is empty: there is nothing to work on.")


@dataclass(frozen=True)
class Done:
    result: Any  # None if the verb gave up, as no series of the part was left.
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


@dataclass(frozen=True)
class Job:
    verb: Callable[..., Any]
    settings: dict[str, Any]

    @property
    def names(self) -> Names:
        return _names(self.settings)

    @property
    def pool(self) -> Hashable:
        """True, as if all series were one pool, if a backtest's methods pool in several ways."""
        pools = [each.get("pool") for each in _variants(self.settings)]
        pools = [pool for pool in pools if pool is not None and pool is not False]
        if not pools:
            return False
        return pools[0] if all(pool == pools[0] for pool in pools) else True

    def is_by_pool(self, table: pd.DataFrame) -> bool:
        """Whether a result's table has rows for pools, not for series."""
        return not set(self.names.keys) <= set(table)

    def check(self, empty: pd.DataFrame, sides: Mapping[str, pd.DataFrame]) -> None:
        """Raise before the long work for what is wrong with the options, or with the columns that they name."""
        if self.settings.get("hierarchy") is not None:
            raise invalid("hierarchy", f"{ACROSS_PARTS} Load the table, or forecast without it.")
        with suppress(whole.Unanswered), whole.working_on(whole.Part({}, until="columns")):
            self.verb(empty, **self.settings, **sides)

    def run(self, arguments: list[str], *pieces: Piece) -> Done | None:
        """Inside `whole.working_on`. None for an empty part."""
        tables = {name: piece.frame() for name, piece in zip(arguments, pieces, strict=True)}
        data, part = tables.pop("data"), whole.current()
        assert part is not None
        try:
            result = self.verb(data, **self.settings | tables | {"n_jobs": 1}) if len(data) else None
        except NoSeriesLeft:
            named = [] if part.splits_pools else pool_columns(self.pool)
            pools = data[named].dropna().drop_duplicates() if named else pd.DataFrame()
            return Done(None, part.failures, pools, False)
        if part.is_waiting:
            raise whole.Unanswered
        return None if result is None else Done(result, part.failures, pd.DataFrame(), part.has_numbers)


def columns_for(settings: dict[str, Any], present: Sequence[Hashable]) -> list[Hashable]:
    """Those of the data that a verb needs."""
    names = _names(settings)
    named = [*names.keys, names.time, names.target]
    if missing := [name for name in named if name not in present]:
        raise OptionError(
            f"The table has no column {' or '.join(map(repr, missing))}; it has {present[:12]}. Data in parts is "
            f"a long table with ids. Name its columns with {option('id_col', ...)}, {option('time_col', ...)} and "
            f"{option('target_col', ...)}.",
            "id_col",
        )
    for options in _variants(settings):
        drivers = Drivers.of(**{name: options[name] for name in DRIVERS if name in options})
        named += [*drivers.regressors, drivers.holidays, drivers.exclude, *pool_columns(drivers.pool)]
        named += [] if drivers.events is None else list(drivers.events)
    return [name for name in present if name in named]


def _names(settings: dict[str, Any]) -> Names:
    return names_of({name: settings[name] for name in DataOptions.__optional_keys__ & settings.keys()})


def _variants(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """The settings, and those of each method of a backtest that has options of its own."""
    methods = settings.get("methods")
    listed = methods.values() if isinstance(methods, Mapping) else methods if isinstance(methods, Sequence) else ()
    return [settings, *({**settings, **each} for each in listed if isinstance(each, Mapping))]
