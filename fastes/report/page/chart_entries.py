"""The entries of the page's data, one for each sum and series. `assets/report.js` reads them.

An entry has the numbers of a chart, its totals, and for a series its exceptions and effects. It is addressed by its
aggregation level, of which the series themselves are the last, and by its number among that level's members.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, offsets_of
from fastes.base.display import pluralise
from fastes.data.calendars.calendar import STEP_NAMES
from fastes.data.groups import Grouping, Timeline, sum_groups
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.report.page.encoding import (
    DAY,
    LONGEST_SENTENCE,
    LookupTable,
    decimals_for,
    json_four_digits,
    json_number,
    json_rounded,
    shorten,
    time_axis,
)
from fastes.results.forecast_tables import ForecastTables

MOST_STEPS = 2000  # Of a chart's history, and of its forecast. A screen has no more pixels.

MOST_EXCEPTIONS, MOST_EFFECTS = 20, 100  # Of one series.
MOST_UNPLACED = 200  # Exceptions that belong to no series.
WHOLE_TABLE = "All series"


@dataclass(frozen=True)
class Level:
    """The numbers of one aggregation level. Its members, sums or series, are the series of `panel`."""

    by: list[Hashable]
    panel: Panel
    of_series: Ints  # The member to which each of the result's series belongs.
    examples: Ints  # A series of each member.
    steps: dict[str, Floats]  # For each column of the forecast, by member and step.
    totals: dict[str, Floats]  # The same over the whole horizon, by member.

    @classmethod
    def of_all_series(cls, result: ForecastTables, columns: list[str]) -> "Level":
        each = np.arange(len(result.panel))
        return cls(result.id_columns, result.panel, each, each, *_column_arrays(result.table, result.total(), columns))

    @classmethod
    def of_sums(cls, result: ForecastTables, by: list[Hashable], columns: list[str]) -> "Level":
        grouping = Grouping.of(result.panel, by)
        examples = np.unique(grouping.of_series, return_index=True)[1]
        numbers = _column_arrays(result.total(by=by, every=1), result.total(by=by), columns)
        return cls(by, sum_groups(result.panel, grouping), grouping.of_series, examples, *numbers)

    def __len__(self) -> int:
        return len(self.panel)

    def sizes(self) -> Floats:
        """Each member's mean absolute forecast; 0 if it failed."""
        return np.nan_to_num(np.abs(self.steps["forecast"]).mean(axis=1))

    def add_up(self, by_series: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_series, by_series, len(self)).astype(by_series.dtype)

    def is_constant(self, codes: Ints) -> bool:
        """Whether each member has one value in this column, as a region has one state."""
        return bool((codes == codes[self.examples][self.of_series]).all())


def _column_arrays(
    steps: pd.DataFrame, totals: pd.DataFrame, columns: list[str]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    return (
        {name: steps[name].to_numpy(float).reshape(len(totals), -1) for name in columns if name in steps},
        {name: totals[name].to_numpy(float) for name in columns if name in totals},
    )


class LabelColumns:
    """The id and group columns, with their values numbered."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.names: list[Hashable] = list(table)
        numbered = [pd.factorize(column, use_na_sentinel=False) for _, column in table.items()]
        self.codes: list[Ints] = [codes for codes, _ in numbered]
        self._values = [values.tolist() for _, values in numbered]

    def add(self, column: int, series: int, words: LookupTable) -> int:
        """Put a series' value in `words`, and return its place. Two values that read alike get different places."""
        code = self.codes[column][series]
        return words.add((column, code), lambda: shorten(self._values[column][code]))


class Comparison(NamedTuple):
    """The past steps that a forecast is compared with: the same a year earlier if possible, else the last ones."""

    lag: int
    horizon: int
    name: str
    step: str  # What a step is called, such as "week".

    @classmethod
    def of(cls, panel: Panel, horizon: int) -> "Comparison":
        calendar, step, year = panel.calendar[np.flatnonzero(panel.failures.ok)], "step", 0
        seconds = calendar.seconds()
        if calendar.has_dates and (seconds == seconds[0]).all():
            step, period = STEP_NAMES.get(int(seconds[0]), step), int(calendar.periods()[0])
            if seconds[0] == DAY:
                year = 52 * period  # So that weekdays match.
            elif seconds[0] > DAY and (period > 1 or step == "year"):
                year = period
        if horizon <= year <= np.median(panel.lengths[panel.failures.ok]):
            return cls(year, horizon, "A year earlier", step)
        return cls(horizon, horizon, f"Last {pluralise(horizon, step) if horizon > 1 else step}", step)

    def total(self, history: Floats) -> float:
        """The sum over those steps; NaN unless all have a value."""
        return history[-self.lag :][: self.horizon].sum() if len(history) >= self.lag else np.nan


class RowsBySeries:
    """A table with id columns, whose rows keep their order within each series.

    The `unplaced` rows belong to no series of the panel.
    """

    def __init__(self, panel: Panel, table: pd.DataFrame) -> None:
        if panel.ids is None or table.empty:
            self.series = np.zeros(len(table), np.int64)
        else:
            self.series = match_ids(table[list(panel.ids)], panel.ids)
        self.counts = np.bincount(self.series[self.series >= 0], minlength=len(panel))
        order, unplaced = np.argsort(self.series, kind="stable"), np.count_nonzero(self.series < 0)
        self.unplaced, self._order = order[:unplaced], order[unplaced:]
        self._offsets = offsets_of(self.counts)

    def rows_of(self, series: int) -> Ints:
        return self._order[self._offsets[series] : self._offsets[series + 1]]


class Exceptions(RowsBySeries):
    """A forecast's exceptions, looked up by series."""

    def __init__(self, result: ForecastTables, previous: Any) -> None:
        table = result.exceptions(previous)
        super().__init__(result.panel, table)
        self._ids = table[result.id_columns]
        self._flags, self._details = table["flag"].to_numpy(), table["detail"].to_numpy()
        self._impacts = table["impact"].to_numpy(float)

    def largest_impacts(self) -> Floats:
        """The impact of each series' largest exception, or -inf."""
        impacts = np.full(len(self.counts), -np.inf)
        np.maximum.at(impacts, self.series[self._order], np.nan_to_num(self._impacts[self._order]))
        return impacts

    def encode(self, series: int, words: LookupTable) -> list[list[Any]]:
        """Rows of flag, detail and impact."""
        return [self._row(row, words) for row in self.rows_of(series)[:MOST_EXCEPTIONS]]

    def encode_unplaced(self, words: LookupTable) -> list[list[Any]]:
        """The same rows with a name, for exceptions about the whole table or about series that only `previous` has."""
        rows = self.unplaced[:MOST_UNPLACED]
        ids = self._ids.iloc[rows].itertuples(index=False, name=None)
        names = [WHOLE_TABLE if all(map(pd.isna, each)) else " · ".join(map(shorten, each)) for each in ids]
        return [[*self._row(row, words), words.add_text(name)] for row, name in zip(rows, names, strict=True)]

    def _row(self, row: int, words: LookupTable) -> list[Any]:
        flag, detail = words.add_text(self._flags[row]), words.add_text(self._details[row])
        return [flag, detail, json_number(self._impacts[row])]


class Effects(RowsBySeries):
    """A forecast's effects, looked up by series."""

    def __init__(self, result: ForecastTables) -> None:
        table = result.effects
        super().__init__(result.panel, table)
        (self._names, names), (self._kinds, kinds) = pd.factorize(table["effect"]), pd.factorize(table["kind"])
        self._name_texts, self._kind_texts = list(names), list(kinds)
        self._sizes = table[["size", "lo-95", "hi-95"]].to_numpy(float)

    def encode(self, series: int, words: LookupTable) -> list[list[Any]]:
        """Rows of effect, kind, size and the two bounds."""
        rows = self.rows_of(series)[:MOST_EFFECTS]
        names = [words.add_text(self._name_texts[code]) for code in self._names[rows]]
        kinds = [words.add_text(self._kind_texts[code]) for code in self._kinds[rows]]
        sizes = [map(json_four_digits, each) for each in self._sizes[rows].tolist()]
        return [[name, kind, *each] for name, kind, each in zip(names, kinds, sizes, strict=True)]


class Entries:
    """Makes entries on demand, and gathers the words and the time axes that they share."""

    def __init__(
        self,
        levels: list[Level],
        labels: LabelColumns,
        exceptions: Exceptions,
        effects: Effects | None,
        comparison: Comparison,
        history: int,
    ) -> None:
        """`history` is how many of the last values a chart holds."""
        self.words, self.axes = LookupTable(), LookupTable()
        self._levels, self._labels, self._exceptions, self._effects = levels, labels, exceptions, effects
        self._comparison, self._history = comparison, history
        # For each level, the label columns that have one value in each member.
        self.constant_columns = [
            [place for place, codes in enumerate(labels.codes) if level.is_constant(codes)] for level in levels
        ]
        self._series_counts = [level.add_up(np.ones_like(level.of_series)) for level in levels]
        self._exception_counts = [level.add_up(exceptions.counts) for level in levels]
        self._failed_counts = [level.add_up(1 - levels[-1].panel.failures.ok) for level in levels]
        self._ended_counts = [level.add_up(np.sign(Timeline.of(levels[-1].panel).lags)) for level in levels[:-1]]
        self._reasons = [level.panel.failures.reasons() for level in levels]

    def make(self, depth: int, member: int) -> dict[str, Any]:
        """The entry of a member of `levels[depth]`."""
        level, columns = self._levels[depth], self.constant_columns[depth]
        entry = {
            "level": depth,
            "labels": [self._labels.add(column, level.examples[member], self.words) for column in columns],
            "seriesCount": int(self._series_counts[depth][member]),
            "exceptionCount": int(self._exception_counts[depth][member]),
            **self._chart(level, member),
        }
        if reason := self._reasons[depth][member]:
            entry["failure"] = shorten(reason, LONGEST_SENTENCE)
        if level is not self._levels[-1]:
            entry["failedCount"] = int(self._failed_counts[depth][member])
            entry["endedCount"] = int(self._ended_counts[depth][member])
        else:
            entry["exceptions"] = self._exceptions.encode(member, self.words)
            entry["effects"] = self._effects.encode(member, self.words) if self._effects else []
        return entry

    def _chart(self, level: Level, member: int) -> dict[str, Any]:
        values, _ = level.panel.slice(member, member + 1)
        if not len(values):
            return {}
        calendar = level.panel.calendar[member : member + 1]
        unbroken = values[calendar.rules["skip_at"][0] :]
        history, ahead = unbroken[-self._history :], MOST_STEPS * level.panel.failures.ok[member]
        steps = {name: each[member, :ahead] for name, each in level.steps.items()}
        decimals = decimals_for(history, steps["forecast"])

        span = len(values) - len(history), len(history) + len(steps["forecast"])
        rule = calendar.shifted(np.array(span[:1])).rules[0]
        key = int(rule["clock"]), int(rule["anchor"]), int(rule["step"]), int(rule["first"])
        return {
            "axis": self.axes.add((key, span[1]), partial(time_axis, calendar, *span)),
            "decimals": decimals,
            "history": json_rounded(history, decimals),
            "steps": [json_rounded(each, decimals) for each in steps.values()],
            "totals": [json_number(round(float(each[member]), decimals + 1)) for each in level.totals.values()],
            "before": json_number(self._comparison.total(values)),
        }
