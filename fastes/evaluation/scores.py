"""From forecasts beside their actuals to a row of scores for each group and method.

A block is the part of one window that lies in one group. Each block is measured, each series gets the mean of its
blocks in a group, and the group gets the mean of its series. WAPE and bias are ratios of sums over the group's rows.
So every score is one sum over another, and `ScoreSums` of different series can be added before they are divided.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.errors import OptionError, choose_wording, option
from fastes.data.failures import Failures, warn
from fastes.data.panel import label_rows
from fastes.evaluation.aligned import AlignedForecasts, run_starts
from fastes.results.metrics import Blocks, RowGroups, interval_measures, point_measures, quantile_measures
from fastes.results.postprocessing import QUANTILE_COLUMN

BY_VOLUME = "wape", "bias"
UNDEFINED = {
    "zero actual": "MPE and MAPE are NaN for {count:,} series with an actual of zero; "
    "use WAPE, MASE, sMAPE or MAE there.",
    "constant": "MASE, RMSSE and MSIS are NaN for {count:,} series whose history never changes; use MAE there.",
    "no history": "MASE, RMSSE and MSIS are NaN for {count:,} series whose history is unknown or too short, "
    "or lacks so many rows that it needs {gaps}.",
}


@dataclass(frozen=True)
class GroupedRows:
    """Forecasts and actuals in the order of series, cutoff, group and time, with one row for each of those."""

    forecasts: AlignedForecasts
    groups: Ints
    actuals: Floats
    columns: dict[str, Floats]  # The methods' forecasts, bounds and quantiles.

    @classmethod
    def of(
        cls, forecasts: AlignedForecasts, groups: Ints, actuals: Floats, columns: dict[str, Floats]
    ) -> "GroupedRows":
        rows = cls(forecasts, groups, actuals, columns)
        keys = forecasts.window_starts().cumsum() * (groups.max() + 1) + groups
        if (keys[1:] < keys[:-1]).any():
            rows = rows._take(np.argsort(keys, kind="stable"))
        is_new = rows._block_starts() | run_starts(rows.forecasts.times.utc)
        return rows if is_new.all() else rows._merge_repeats(np.flatnonzero(is_new))

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.starting(self._block_starts())

    def _block_starts(self) -> Mask:
        return self.forecasts.window_starts() | run_starts(self.groups)

    def _take(self, rows: Ints) -> "GroupedRows":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return GroupedRows(self.forecasts.take(rows), self.groups[rows], self.actuals[rows], columns)

    def _merge_repeats(self, firsts: Ints) -> "GroupedRows":
        """Stacked backtests repeat a row, each time with the numbers of some methods."""
        forecasts = self.forecasts.take(firsts)

        def merge(name: object, column: Floats) -> Floats:
            low, high = np.fmin.reduceat(column, firsts), np.fmax.reduceat(column, firsts)
            if len(differing := np.flatnonzero(~np.isclose(low, high, rtol=1e-9, atol=0, equal_nan=True))):
                raise _conflict_error(forecasts, differing[:1], name)
            return low

        columns = {name: merge(name, column) for name, column in self.columns.items()}
        return GroupedRows(forecasts, self.groups[firsts], merge(forecasts.names.target, self.actuals), columns)


def _conflict_error(forecasts: AlignedForecasts, row: Ints, name: object) -> OptionError:
    (series,) = ["the series"] if forecasts.ids is None else Failures(forecasts.ids).names(forecasts.series[row])
    (date,) = forecasts.times.text(row)
    runs = f" If it joins several runs, give their methods other names, or name a column for the run in {option('by')}."
    return OptionError(
        f"The forecast has a date twice in one series: {series} has two values of {name!r} at {date}. "
        f"Name its id column with {option('id_col', ...)}.{choose_wording(runs, command='')}",
        "id_col",
    )


@dataclass(frozen=True)
class ScoreSums:
    """The scores before the last division."""

    fractions: dict[str, dict[str, Floats]]  # By method and measure: the groups' numerators, above their denominators.
    undefined: Counter[str]  # The number of series with each cause in UNDEFINED.
    working: frozenset[str]  # The methods that have any forecast.
    disjoint: bool = False  # Whether those were to be compared, but have no row in common.
    by_step: bool = False  # Whether RMSE and RMSSE are still squared.
    seconds: Mapping[str, float] = field(default_factory=dict)  # By method.


def sum_scores(
    rows: GroupedRows, methods: list[str], scales: Mapping[str, Floats], same_rows: bool, by_step: bool
) -> ScoreSums:
    """`same_rows` scores only the rows that every method forecast. `by_step` says that the groups are lags or dates."""
    blocks, group_count = rows.blocks, int(rows.groups.max()) + 1
    by_step |= blocks.count > int(rows.forecasts.window_starts().sum())  # Other groups may cut windows apart too.
    working = frozenset(method for method in methods if not np.isnan(rows.columns[method]).all())
    actuals, disjoint = _shared_actuals(rows, working) if same_rows else (rows.actuals, False)
    # A member is one series within one group.
    members, keys = pd.factorize(rows.forecasts.series[blocks.firsts] * group_count + rows.groups[blocks.firsts])
    series, groups = np.divmod(keys, group_count)
    blocks_by_member, members_by_group = RowGroups(members, len(keys)), RowGroups(groups, group_count)

    fractions, undefined = {}, {cause: np.zeros(rows.forecasts.series_count, bool) for cause in UNDEFINED}
    for method in methods:
        measures = _measure_blocks(rows, actuals, method, scales.get(method), by_step)
        with np.errstate(invalid="ignore"):
            means = {name: blocks_by_member.mean(values) for name, values in measures.items()}
        for cause, affected in _find_undefined(means).items():
            undefined[cause][series[affected]] = True
        fractions[method] = {name: _mean_fraction(members_by_group, values) for name, values in means.items()}
        fractions[method] |= volume_fractions(RowGroups(rows.groups, group_count), actuals, rows.columns[method])
    counts = Counter({cause: int(affected.sum()) for cause, affected in undefined.items()})
    return ScoreSums(fractions, counts, working, disjoint, by_step)


def _shared_actuals(rows: GroupedRows, methods: frozenset[str]) -> tuple[Floats, bool]:
    """The actuals of the rows that all these methods forecast; or, if that leaves none, all actuals and True."""
    shared = rows.actuals
    for method in methods:
        shared = np.where(np.isnan(rows.columns[method]), np.nan, shared)
    if len(methods) > 1 and np.isnan(shared).all() and not np.isnan(rows.actuals).all():
        return rows.actuals, True
    return shared, False


def _measure_blocks(
    rows: GroupedRows, actuals: Floats, method: str, scales: Floats | None, by_step: bool
) -> dict[str, Floats]:
    blocks, columns = rows.blocks, rows.columns
    measures = point_measures(blocks, actuals, columns[method], scales)
    if by_step:  # The root of one squared error would be its size, and the other two need consecutive errors.
        measures["rmse"] = measures["mse"]
        measures["acf1"] = measures["theil_u"] = np.full(blocks.count, np.nan)
        if scales is not None:
            measures["rmsse"] **= 2
    spread = [found for name in columns if (found := QUANTILE_COLUMN.fullmatch(name)) and found["method"] == method]
    if quantiles := {float(found["percent"]) / 100: columns[found[0]] for found in spread if found["side"] == "q"}:
        measures |= quantile_measures(blocks, actuals, quantiles, scales)
    for level in dict.fromkeys(found["percent"] for found in spread if found["side"] != "q"):
        low, high = (columns.get(f"{method}-{side}-{level}", actuals * np.nan) for side in ("lo", "hi"))
        measures |= interval_measures(blocks, actuals, low, high, level, scales)
    return measures


def _find_undefined(means: dict[str, Floats]) -> dict[str, Mask]:
    """By cause, the members that have errors but lack some measure of them. A division by zero has left inf."""
    causes = {"zero actual": np.isinf(means["mape"])}
    if "mase" in means:
        is_scored = ~np.isnan(means["mae"])
        causes |= {"constant": is_scored & np.isinf(means["mase"]), "no history": is_scored & np.isnan(means["mase"])}
    return causes


def _mean_fraction(by_group: RowGroups, values: Floats) -> Floats:
    is_defined = np.isfinite(values)
    return np.array([by_group.sum(np.where(is_defined, values, 0)), by_group.sum(is_defined.astype(float))])


def volume_fractions(by_group: RowGroups, actuals: Floats, forecasts: Floats) -> dict[str, Floats]:
    """WAPE and bias, in per cent of the volume. Unlike an error, bias is positive for a forecast that is too high."""
    excess = forecasts - actuals
    volume = by_group.sum(np.where(np.isnan(excess), np.nan, np.abs(actuals)))
    return {
        "wape": np.array([100 * by_group.sum(np.abs(excess)), volume]),
        "bias": np.array([100 * by_group.sum(excess), volume]),
    }


def overall_scores(parts: Sequence[ScoreSums]) -> pd.DataFrame:
    """A row for each method, from the overall sums of tables that have the same columns and no series in common."""
    working = frozenset[str]().union(*(part.working for part in parts))
    # Methods are compared on the rows that all of them forecast, and a part in which one has failed has no such row.
    comparable = [part for part in parts if part.working == working and not part.disjoint]
    counted = comparable or parts
    fractions = {
        method: {name: np.sum([part.fractions[method][name] for part in counted], axis=0) for name in measures}
        for method, measures in parts[0].fractions.items()
    }
    undefined = sum((part.undefined for part in counted), Counter[str]())
    seconds = {method: sum(part.seconds[method] for part in parts) for method in parts[0].seconds}
    return score_table(ScoreSums(fractions, undefined, working, not comparable, seconds=seconds))


def score_table(sums: ScoreSums, labels: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each group and method, with a warning about what is undefined. `labels` has a row for each group."""
    if sums.disjoint:
        warn("No row has an actual and a forecast of every method, so each is scored on its own rows.")
    if causes := [cause for cause in UNDEFINED if sums.undefined[cause]]:
        warn(" ".join(UNDEFINED[each].format(count=sums.undefined[each], gaps=option("gaps", ...)) for each in causes))

    methods, group_count = list(sums.fractions), 1 if labels is None else len(labels)
    measures = dict.fromkeys(name for own in sums.fractions.values() for name in own if name not in BY_VOLUME)
    columns: dict[str, np.ndarray] = {"method": np.tile(np.array(methods, object), group_count)}
    for name in (*measures, *BY_VOLUME):
        scores = np.full((group_count, len(methods)), np.nan)
        for number, own in enumerate(sums.fractions.values()):
            if name in own:
                numerators, denominators = own[name]
                np.divide(numerators, denominators, out=scores[:, number], where=denominators > 0)
        columns[name] = (np.sqrt(scores) if sums.by_step and name in ("rmse", "rmsse") else scores).ravel()
    if sums.seconds:
        columns["seconds"] = np.array([sums.seconds.get(method, np.nan) for method in methods])
    return label_rows(labels, columns, np.arange(group_count).repeat(len(methods)))
