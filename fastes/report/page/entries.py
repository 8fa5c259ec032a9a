"""The entry of one sum or series in the page's data. `assets/report.js` reads it."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.data.summing import Timeline
from fastes.report.page.findings import Effects, Exceptions
from fastes.report.page.packing import LONGEST_SENTENCE, Shared, decimals_for, number, rounded, shortened
from fastes.report.page.tiers import Tier
from fastes.report.page.times import Comparison, axis_of

MOST_STEPS = 2000  # Of a chart's history, and of its forecast. A screen has no more pixels.


class Labels:
    """The id and group columns, with their values numbered."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.names: list[Hashable] = list(table)
        numbered = [pd.factorize(column, use_na_sentinel=False) for _, column in table.items()]
        self.codes: list[Ints] = [codes for codes, _ in numbered]
        self._values = [values.tolist() for _, values in numbered]

    def place(self, column: int, series: int, words: Shared) -> int:
        """Two values that read alike have different places."""
        code = self.codes[column][series]
        return words.place((column, code), lambda: shortened(self._values[column][code]))


class Entries:
    """Makes entries on demand, and gathers the words and the time axes that they share."""

    def __init__(
        self,
        tiers: list[Tier],
        labels: Labels,
        exceptions: Exceptions,
        effects: Effects | None,
        comparison: Comparison,
        history: int,
    ) -> None:
        """`history` is how many of the last values a chart holds."""
        self.words, self.axes = Shared(), Shared()
        self._tiers, self._labels, self._exceptions, self._effects = tiers, labels, exceptions, effects
        self._comparison, self._history = comparison, history
        # For each tier, the columns that have one value in each member.
        self.settled = [[place for place, codes in enumerate(labels.codes) if tier.settles(codes)] for tier in tiers]
        self._series_counts = [tier.add_up(np.ones_like(tier.of_series)) for tier in tiers]
        self._exception_counts = [tier.add_up(exceptions.counts) for tier in tiers]
        self._failed_counts = [tier.add_up(1 - tiers[-1].panel.failures.ok) for tier in tiers]
        self._ended_counts = [tier.add_up(np.sign(Timeline.of(tiers[-1].panel).lags)) for tier in tiers[:-1]]
        self._reasons = [tier.panel.failures.reasons() for tier in tiers]

    def of(self, level: int, member: int) -> dict[str, Any]:
        tier = self._tiers[level]
        entry = {
            "level": level,
            "labels": [self._labels.place(each, tier.examples[member], self.words) for each in self.settled[level]],
            "seriesCount": int(self._series_counts[level][member]),
            "exceptionCount": int(self._exception_counts[level][member]),
            **self._numbers(tier, member),
        }
        if reason := self._reasons[level][member]:
            entry["failure"] = shortened(reason, LONGEST_SENTENCE)
        if tier is not self._tiers[-1]:
            entry["failedCount"] = int(self._failed_counts[level][member])
            entry["endedCount"] = int(self._ended_counts[level][member])
        else:
            entry["exceptions"] = self._exceptions.listed(member, self.words)
            entry["effects"] = self._effects.listed(member, self.words) if self._effects else []
        return entry

    def _numbers(self, tier: Tier, member: int) -> dict[str, Any]:
        values, _ = tier.panel.slice(member, member + 1)
        if not len(values):
            return {}
        history, ahead = values[-self._history :], MOST_STEPS * tier.panel.failures.ok[member]
        steps = {name: each[member, :ahead] for name, each in tier.steps.items()}
        decimals = decimals_for(history, steps["forecast"])

        calendar = tier.panel.calendar[member : member + 1]
        span = len(values) - len(history), len(history) + len(steps["forecast"])
        rule = calendar.rules[0]
        key = int(rule["clock"]), int(rule["anchor"]), int(rule["step"]), int(rule["first"] + span[0] * rule["step"])
        return {
            "axis": self.axes.place((key, span[1]), partial(axis_of, calendar, *span)),
            "decimals": decimals,
            "history": rounded(history, decimals),
            "steps": [rounded(each, decimals) for each in steps.values()],
            "totals": [number(round(float(each[member]), decimals + 1)) for each in tier.totals.values()],
            "before": number(self._comparison.total(values)),
        }
