"""Put the series of a panel on one timeline, and add up their histories."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, offsets_of
from fastes.base.checks import check_size
from fastes.data.addition import add_histories
from fastes.data.calendar import Calendar, out_of_step_complaint
from fastes.data.failures import Failures
from fastes.data.groups import Grouping
from fastes.data.panel import Panel

MOST_GUESSED = 0.2  # Of a sum's volume on a date. If more of it stands in for missing values, the sum is missing too.


@dataclass(frozen=True)
class Timeline:
    """The dates of all the series that have not failed. The earliest is step 0."""

    calendar: Calendar  # With one rule.
    firsts: Ints  # By series. A failed one lies at the end, with no length.
    ends: Ints

    @classmethod
    def of(cls, panel: Panel) -> "Timeline":
        if len(odd := panel.failures.among(panel.calendar.out_of_step(panel.lengths * panel.failures.ok))):
            raise ValueError(f"Series {panel.failures.names(odd[:1])[0]} {out_of_step_complaint()}")
        rules, ok = panel.calendar.rules, panel.failures.ok
        positions = rules["first"] // np.maximum(rules["step"], 1)
        longest, earliest = np.argmax(panel.lengths * ok, keepdims=True), positions[ok].min()
        calendar, firsts = panel.calendar[longest].shifted(earliest - positions[longest]), positions - earliest
        ends = firsts + panel.lengths
        return cls(calendar, np.where(ok, firsts, ends[ok].max()), np.where(ok, ends, ends[ok].max()))

    def __len__(self) -> int:
        return int(self.ends.max())

    @property
    def lags(self) -> Ints:
        """By how many steps each series ends before the last."""
        return len(self) - self.ends


def summed(panel: Panel, grouping: Grouping) -> Panel:
    """Each group's history, up to the table's end. A series counts as zero before its first row and after its last.

    Failed series are left out, and a group of nothing else fails.
    """
    return summed_levels(panel, grouping.of_series[None], grouping.labels)


def summed_levels(panel: Panel, memberships: Ints, labels: pd.DataFrame | None) -> Panel:
    """The same for groups that overlap. `memberships` is by level and series: a row of the labels, or -1."""
    timeline = Timeline.of(panel)
    firsts = np.full(1 if labels is None else len(labels), len(timeline))
    for groups in memberships:
        np.minimum.at(firsts, groups[groups >= 0], timeline.firsts[groups >= 0])
    offsets = offsets_of(len(timeline) - firsts)
    check_size("The sums", offsets[-1], "Make fewer of them.")
    totals, volumes, guessed = np.zeros((3, offsets[-1]))
    for groups in memberships:
        counts, places = (timeline.ends - timeline.firsts) * (groups >= 0), (offsets[:-1] - firsts)[groups]
        runs = panel.offsets[:-1], counts, places + timeline.firsts
        add_histories(panel.values, *runs, totals=totals, volumes=volumes, guessed=guessed)
    totals[guessed > MOST_GUESSED * volumes] = np.nan

    failures = Failures(labels)
    failures.add(np.flatnonzero(firsts == len(timeline)), "has only series that failed.")
    calendar = timeline.calendar[np.zeros_like(firsts)].shifted(firsts)
    names = panel.names if labels is None else panel.names._replace(id=list(labels))
    return Panel(totals, offsets, calendar, labels, names, failures, np.zeros_like(firsts), panel.gaps)
