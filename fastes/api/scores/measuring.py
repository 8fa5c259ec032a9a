"""From forecasts beside their actuals to a row of measures for each group and method.

A block is the part of one window that lies in one group. Each block is measured, then each series gets the mean of its
blocks in a group, and the group the mean of its series. WAPE and bias are ratios of the group's sums.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fastes.api.scores.lineup import Lineup, changes
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.display import without_midnight
from fastes.base.errors import OptionError, option, worded
from fastes.data.failures import Failures, warn
from fastes.results.metrics import (
    Blocks,
    Tally,
    interval_measures,
    point_measures,
    quantile_measures,
    volume_measures,
)
from fastes.results.readout import SPREAD_COLUMN

UNDEFINED = {
    "mape": "MPE and MAPE are NaN for {count:,} series with an actual of zero; use WAPE, MASE, sMAPE or MAE there.",
    "mase": "MASE, RMSSE and MSIS are NaN for {count:,} series whose history never changes; use MAE there.",
}


@dataclass(frozen=True)
class Pairs:
    """Forecasts and actuals in the order of series, cutoff, group and time, with each of those once."""

    lineup: Lineup
    groups: Ints
    actuals: Floats
    columns: dict[str, Floats]  # The methods', with their bounds and quantiles.

    @classmethod
    def of(cls, lineup: Lineup, groups: Ints, actuals: Floats, columns: dict[str, Floats]) -> "Pairs":
        pairs = cls(lineup, groups, actuals, columns)
        keys = lineup.window_starts().cumsum() * (groups.max() + 1) + groups
        if (keys[1:] < keys[:-1]).any():
            pairs = pairs._take(np.argsort(keys, kind="stable"))
        firsts = pairs._block_starts() | changes(pairs.lineup.times.utc)
        return pairs if firsts.all() else pairs._united(np.flatnonzero(firsts))

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.starting(self._block_starts())

    def _block_starts(self) -> Mask:
        return self.lineup.window_starts() | changes(self.groups)

    def _take(self, rows: Ints) -> "Pairs":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Pairs(self.lineup.take(rows), self.groups[rows], self.actuals[rows], columns)

    def _united(self, firsts: Ints) -> "Pairs":
        """Stacked tables repeat a row, each time with the numbers of some methods."""
        lineup = self.lineup.take(firsts)

        def united(name: object, column: Floats) -> Floats:
            low, high = np.fmin.reduceat(column, firsts), np.fmax.reduceat(column, firsts)
            if len(differing := np.flatnonzero(~np.isclose(low, high, rtol=1e-9, atol=0, equal_nan=True))):
                raise _repeated(lineup, differing[:1], name)
            return low

        columns = {name: united(name, column) for name, column in self.columns.items()}
        return Pairs(lineup, self.groups[firsts], united(lineup.names.target, self.actuals), columns)


def _repeated(lineup: Lineup, row: Ints, name: object) -> OptionError:
    (series,) = ["the series"] if lineup.ids is None else Failures(lineup.ids).names(lineup.series[row])
    date = without_midnight(lineup.times.text(row)[0])
    runs = f" If it joins several runs, give their methods other names, or name a column for the run in {option('by')}."
    return OptionError(
        f"The forecast has a date twice in one series: {series} has two values of {name!r} at {date}. "
        f"Name its id column with {option('id_col', ...)}.{worded(runs, command='')}",
        "id_col",
    )


def measure(
    pairs: Pairs, methods: list[str], scales: dict[str, Floats], alike: bool, by_step: bool = False
) -> pd.DataFrame:
    """A row for each method and group, indexed by group.

    `alike` scores only the rows that every method forecast. `by_step` says that the groups cut windows apart.
    """
    blocks, count = pairs.blocks, int(pairs.groups.max()) + 1
    actuals = _shared(pairs, methods) if alike else pairs.actuals
    by_step |= blocks.count > int(pairs.lineup.window_starts().sum())
    units, keys = pd.factorize(pairs.lineup.series[blocks.firsts] * count + pairs.groups[blocks.firsts])
    by_unit, by_group, (series, groups) = Tally(units, len(keys)), Tally(pairs.groups, count), np.divmod(keys, count)

    tables, undefined, unscaled = [], {name: set[int]() for name in UNDEFINED}, set[int]()
    for method in methods:
        measures = _of_blocks(pairs, actuals, method, scales.get(method))
        with np.errstate(invalid="ignore"):
            table = pd.DataFrame({name: by_unit.mean(values) for name, values in measures.items()})
        for name in UNDEFINED.keys() & set(table):
            undefined[name].update(series[np.isinf(table[name])])
        if scales:
            unscaled.update(series[table["mase"].isna() & table["mae"].notna()])
        table = table.where(np.isfinite(table)).groupby(groups).mean()
        if by_step:  # The root of one squared error would be its size, and the others need consecutive errors.
            table = table.assign(rmse=np.sqrt(table["mse"]), acf1=np.nan, theil_u=np.nan)
            if scales:
                table["rmsse"] = np.sqrt(_mean_square(measures["rmsse"], by_unit, groups))
        volumes = volume_measures(by_group, actuals, pairs.columns[method])
        tables.append(pd.DataFrame({"method": method, **dict(table.items()), **volumes}))

    notes = [UNDEFINED[name].format(count=len(each)) for name, each in undefined.items() if each]
    if unscaled:
        notes.append(
            f"MASE, RMSSE and MSIS are NaN for {len(unscaled):,} series whose history is unknown or too short, "
            f"or lacks so many rows that it needs {option('gaps', ...)}."
        )
    if notes:
        warn(" ".join(notes))
    table = pd.concat(tables)
    return table[[*table.columns.drop(list(volumes)), *volumes]]


def _mean_square(roots: Floats, by_unit: Tally, groups: Ints) -> pd.Series:
    with np.errstate(invalid="ignore"):
        squares = pd.Series(by_unit.mean(roots**2))
    return squares.where(np.isfinite(squares)).groupby(groups).mean()


def _shared(pairs: Pairs, methods: list[str]) -> Floats:
    """The actuals, with NaN where a method has no forecast. One that has none at all is passed over."""
    actuals = pairs.actuals
    for lacking in (np.isnan(pairs.columns[method]) for method in methods):
        actuals = actuals if lacking.all() else np.where(lacking, np.nan, actuals)
    if np.isnan(actuals).all() and not np.isnan(pairs.actuals).all() and len(methods) > 1:
        warn("No row has an actual and a forecast of every method, so each is scored on its own rows.")
        return pairs.actuals
    return actuals


def _of_blocks(pairs: Pairs, actuals: Floats, method: str, scales: Floats | None) -> dict[str, Floats]:
    blocks, columns = pairs.blocks, pairs.columns
    measures = point_measures(blocks, actuals, columns[method], scales)
    own = [found for name in columns if (found := SPREAD_COLUMN.fullmatch(name)) and found["method"] == method]
    if quantiles := {float(found["percent"]) / 100: columns[found[0]] for found in own if found["side"] == "q"}:
        measures |= quantile_measures(blocks, actuals, quantiles, scales)
    for level in dict.fromkeys(found["percent"] for found in own if found["side"] != "q"):
        low, high = (columns.get(f"{method}-{side}-{level}", actuals * np.nan) for side in ("lo", "hi"))
        measures |= interval_measures(blocks, actuals, low, high, level, scales)
    return measures
