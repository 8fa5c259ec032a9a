"""The entries of the page's data, one for each sum and series. `assets/report.js` reads them.

An entry has the numbers of a chart, its totals, and for a series its exceptions and effects. It is addressed by its
aggregation level, of which the series themselves are the last, and by its number among that level's members.
"""

import re
from collections import Counter
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, offsets_of
from fastes.data.groups import Timeline
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.evaluation.exports import ID_SEPARATOR
from fastes.report.page.encoding import (
    LONGEST_SENTENCE,
    LookupTable,
    decimals_for,
    json_four_digits,
    json_number,
    json_rounded,
    shorten,
    time_axis,
)
from fastes.report.page.figures import Comparison, Level
from fastes.results.forecast_tables import ForecastTables
from fastes.results.review.findings import dates_at

MOST_STEPS = 2000  # Of a chart's history, and of its forecast. A screen has no more pixels.
LEAD_IN = 8  # Steps that a chart holds before the first date that an exception names.
SLIGHT = 0.03  # Of a past value. A driver that accounts for less is not marked there.

MOST_EXCEPTIONS, MOST_EFFECTS = 20, 100  # Of one series.
MOST_UNPLACED = 200  # Exceptions that belong to no series.
WHOLE_TABLE = "All series"
DATE = r"period -?\d+|(?<![\w.])\d{4}(?:[\w/-]*\w)?(?: \d\d:[\d:.+-]*\d)?"  # Figures that long have commas.
DATES_NAMED = re.compile(rf"from ({DATE}) to ({DATE})|({DATE})")
WORD = re.compile(r"(?<!\w)[^\W\d_]{2,}(?!\w)")


class LabelColumns:
    """The id and group columns, with their values numbered."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.names: list[Hashable] = list(table)
        numbered = [pd.factorize(column, use_na_sentinel=False) for _, column in table.items()]
        self.codes: list[Ints] = [codes for codes, _ in numbered]
        self._values = [values.tolist() for _, values in numbered]
        self._uses = Counter[tuple[int, str]]()

    def add(self, column: int, series: int, words: LookupTable) -> int:
        """Put a series' value in `words`, and return its place."""
        code = self.codes[column][series]
        return words.add((column, code), partial(self._text, column, code))

    def _text(self, column: int, code: int) -> str:
        """Addresses are made of these texts, so values that read alike are numbered."""
        text = shorten(self._values[column][code])
        self._uses[column, text] += 1
        return text if (uses := self._uses[column, text]) == 1 else f"{text} ({uses})"

    def find_description(self, ids: list[Hashable]) -> int | None:
        """The column that says in words what a series is. Its header says so, or it differs for nearly every id."""
        values_of = dict(zip(self.names, self._values, strict=True))
        keys = [part for name in ids for part in str(name).split(ID_SEPARATOR) if part in values_of] or ids
        most_ids = max((len(values_of.get(name, ())) for name in keys), default=0)
        sizes = {
            column: len(values)
            for column, (name, values) in enumerate(values_of.items())
            if name not in (*ids, *keys) and len(values) > 1 and _are_words(values[:100])
            if "descr" in str(name).lower() or len(values) >= 0.9 * most_ids
        }
        return max(sizes, key=sizes.__getitem__, default=None)


def _are_words(values: list[Any]) -> bool:
    return 2 * sum(isinstance(each, str) and bool(WORD.search(each)) for each in values) > len(values)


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

    def __init__(self, result: ForecastTables, table: pd.DataFrame) -> None:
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

    def sentences_on(self, series: int | None) -> list[tuple[str, str]]:
        """The flags and details of a series, or of the whole table."""
        if series is None:
            rows = self.unplaced[self._ids.iloc[self.unplaced].isna().all(axis=1)]
        else:
            rows = self.rows_of(series)
        return [(self._flags[row], self._details[row]) for row in rows[:MOST_EXCEPTIONS]]

    def _row(self, row: int, words: LookupTable) -> list[Any]:
        flag, detail = words.add_text(self._flags[row]), words.add_text(self._details[row])
        return [flag, detail, json_number(self._impacts[row])]


class Effects(RowsBySeries):
    """The effects that act within the horizon, looked up by series."""

    def __init__(self, result: ForecastTables) -> None:
        table = result.panel.labelled(*result.prediction.fitted.effect_columns(ahead=True))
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
        history: int,
    ) -> None:
        """`history` is how many of the last values a chart holds."""
        self.words, self.axes = LookupTable(), LookupTable()
        self._levels, self._labels, self._exceptions, self._effects = levels, labels, exceptions, effects
        self._history = history
        self._places_of_dates: dict[Hashable, dict[str, int]] = {}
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
        calendar, ahead = level.panel.calendar[member : member + 1], MOST_STEPS * level.panel.failures.ok[member]
        steps = {name: each[member, :ahead] for name, each in level.steps.items()}
        earliest = max(int(calendar.rules["skip_at"][0]), len(values) - MOST_STEPS)
        end = len(values) + len(steps["forecast"])
        marks = self._find_marks(level, member, earliest, end)
        first = max(earliest, min([len(values) - self._history, *(start - LEAD_IN for _, start, _ in marks)]))
        history = values[first:]
        decimals = decimals_for(history, steps["forecast"])

        parts = [part[member, :ahead] for part in level.explanation.parts]
        rows = slice(level.panel.offsets[member] + first, level.panel.offsets[member + 1])
        return {
            "axis": self.axes.add(
                _key(level.panel, member, first, end), partial(time_axis, calendar, first, end - first)
            ),
            "decimals": decimals,
            "history": json_rounded(history, decimals),
            "steps": [json_rounded(each, decimals) for each in steps.values()],
            "totals": [json_number(each[member]) for each in level.totals.values()],
            "parts": [json_rounded(part, decimals) if part.round(decimals).any() else None for part in parts],
            "baseline": json_rounded(parts[0] + parts[1], decimals) if level.explanation.drivers else None,
            "partTotals": [json_number(part[member].sum()) for part in level.explanation.parts],
            "past": [_encode_notable(added[rows], history, decimals) for added in level.explanation.past],
            "marks": [[self.words.add_text(flag), start - first, last - first] for flag, start, last in marks],
            "comparisons": [_encode_comparison(each, member, decimals, ahead) for each in level.comparisons],
        }

    def _find_marks(self, level: Level, member: int, first: int, end: int) -> list[tuple[str, int, int]]:
        """A flag, a first step and a last, for each date or span between these steps that an exception names."""
        is_series = level is self._levels[-1]
        sentences = self._exceptions.sentences_on(member if is_series else None) if is_series or not level.by else []
        if not sentences:
            return []
        if (key := _key(level.panel, member, first, end)) not in self._places_of_dates:
            steps = np.arange(first, end)
            dates = dates_at(level.panel, np.full_like(steps, member), steps)
            self._places_of_dates[key] = {date: place for place, date in enumerate(dates)}
        places = self._places_of_dates[key]
        return [
            (flag, first + places.get(start or date, 0), first + places[last or date])
            for flag, detail in sentences
            for start, last, date in DATES_NAMED.findall(detail)
            if (last or date) in places
        ]


def _key(panel: Panel, member: int, first: int, end: int) -> Hashable:
    """Equal for members that have the same dates between these steps."""
    rule = panel.calendar[member : member + 1].shifted(np.array([first])).rules[0]
    return int(rule["clock"]), int(rule["anchor"]), int(rule["step"]), int(rule["first"]), int(end - first)


def _encode_notable(added: Floats, history: Floats, decimals: int) -> dict[int, float | None]:
    places = np.flatnonzero(np.abs(added.round(decimals)) > SLIGHT * np.abs(history))
    return dict(zip(places.tolist(), json_rounded(added[places], decimals), strict=True))


def _encode_comparison(comparison: Comparison, member: int, decimals: int, ahead: int) -> dict[str, Any] | None:
    then, now, series = (each[member] for each in comparison)
    if not series.any():
        return None
    return {
        "steps": json_rounded(np.where(series > 0, then, np.nan)[:ahead], decimals),
        "before": json_number(then.sum()),
        "now": json_number(now.sum()),
        "seriesCount": int(series.max()),
        "stepCount": int(np.count_nonzero(series)),
    }
