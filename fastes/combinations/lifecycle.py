"""Wrap any method in the items' lifecycles: what each learns from, and the steps in which it is on sale.

An item learns nothing from the rows before its start. If it is like another, it learns from that one's values there,
which `data.lifecycles` has lent it, and which are scaled to agree with its own first sales.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, ranges, segment_ids
from fastes.base.errors import option
from fastes.data.covariates import Future
from fastes.data.lifecycles import BORROWED, LENT, NEVER, Lifecycle
from fastes.data.listings import Listing
from fastes.data.panel import Panel
from fastes.results.anomalies import Anomalies
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Explained, Fitted, Wrapper

LAUNCH = 13  # The first steps of an item, whose sales correct its scale.
TRUST = 0.5  # The given scale counts for so many steps of them.
FEW = 2.0  # So many units sold, or not, are chance.
NO_DONOR = "The item that it is like has no values before its launch, so only its own are used."


@dataclass(frozen=True)
class Lives:
    """By series of a panel. Steps count from its first."""

    panel: Panel
    starts: Ints  # The first and the last step on sale.
    ends: Ints
    scales: Floats
    borrowed: Ints  # The steps that it has borrowed.
    has_like: Mask

    @classmethod
    def of(cls, panel: Panel, lifecycle: Lifecycle) -> "Lives":
        listing = Listing.of(lifecycle.table, "lifecycle", [], panel.failures)
        listing.refuse_repeats()
        starts, ends = _steps(listing, "start", panel, -NEVER), _steps(listing, "end", panel, NEVER)
        listing.refuse(np.append(ends < starts, False)[listing.owners], "end", "a date from its start on")
        scales, has_like = np.ones(len(panel) + 1), np.zeros(len(panel) + 1, bool)
        scales[listing.owners] = listing.numbers("scale", "a number above 0", least=1e-300, default=1)
        has_like[listing.owners] = listing.is_given("like")
        borrowed = np.zeros(len(panel), np.int64)
        if panel.past is not None and BORROWED in panel.past.columns:
            rows = np.flatnonzero(panel.past_column(BORROWED) == 1)
            series = np.searchsorted(panel.offsets, rows, side="right") - 1
            np.maximum.at(borrowed, series, rows - panel.offsets[series] + 1)
        return cls(panel, starts, ends, scales[:-1], borrowed, has_like[:-1])

    def on_sale(self, future: Future) -> Mask:
        """By series and coming step. In a backtest, rows that are yet to be borrowed lie before the launch."""
        steps = self.panel.lengths[:, None] + np.arange(future.horizon)
        is_launched = (self.starts[:, None] <= steps) & (future.covariates.get(BORROWED, 0) != 1)
        return is_launched & (steps <= self.ends[:, None])

    def history(self, fit: Callable[[Panel, int], Fitted], marks: list[Hashable]) -> Panel:
        """What a method is to learn from. `fit` takes a panel and a horizon. Rows with `marks` do not set a scale."""
        panel, history = self.panel, self.panel
        if self.borrowed.any():
            history = replace(panel, values=self._joined_values(fit, marks))
        # An item that is yet to start again, and is like no other, has only its old sales to go by.
        skipped = np.where((self.borrowed == 0) & (self.starts < panel.lengths), self.starts.clip(0), 0)
        history = history.window(skipped, panel.lengths - skipped)
        advice = f"Name an item that has some in the column like of {option('lifecycle')}."
        panel.failures.add(panel.failures.among(history.lengths == 0), f"has no values since its start. {advice}")

        if (coming := panel.coming) is not None and coming.listed is not None:  # Only steps on sale need a plan.
            listed, steps = coming.listed.copy(), ranges(panel.lengths, coming.counts)
            is_off = (steps < self.starts.repeat(coming.counts)) | (steps > self.ends.repeat(coming.counts))
            listed[ranges(coming.starts, coming.counts)] |= is_off
            coming = replace(coming, listed=listed)
        return replace(history, coming=coming, failures=panel.failures)

    def _joined_values(self, fit: Callable[[Panel, int], Fitted], marks: list[Hashable]) -> Floats:
        panel, values = self.panel, self.panel.values.copy()
        rows = ranges(panel.offsets[:-1], self.borrowed)
        values[rows] = panel.past_column(LENT)[rows] * self.scales.repeat(self.borrowed)
        own = np.minimum(panel.lengths - self.borrowed, LAUNCH) * (self.borrowed > 0)
        lent = replace(panel, values=values).window(np.zeros_like(own), self.borrowed * (own > 0))
        lent.failures.ok &= lent.lengths > 0
        if not lent.failures.ok.any():
            return values

        means = fit(lent, LAUNCH).predict(lent.future(LAUNCH)).mean.clip(0)
        early, expected = ranges(panel.offsets[:-1] + self.borrowed, own), means[np.arange(LAUNCH) < own[:, None]]
        known = np.isfinite(values[early] + expected)
        for name in marks:
            known &= ~(np.abs(panel.past_column(name)[early]) > 0)
        series, slack = segment_ids(own)[known], FEW * panel.whole_numbers() + means.mean(axis=1) / LAUNCH
        sold, due = (np.bincount(series, each[known], len(panel)).clip(0) for each in (values[early], expected))
        ratios = np.divide(sold + slack, due + slack, out=np.ones(len(panel)), where=slack > 0)
        values[rows] *= (ratios ** (own / (own + TRUST))).repeat(self.borrowed)
        return values


def _steps(listing: Listing, column: str, panel: Panel, otherwise: int) -> Ints:
    """The step in which each series' date falls."""
    (rows, times), steps = listing.times(column, panel.calendar.type), np.full(len(panel), otherwise)
    used = np.flatnonzero(np.append(panel.failures.ok, False)[listing.owners[rows]])
    series = listing.owners[rows[used]]
    steps[series] = panel.calendar.steps(series, times.take(used))
    return steps


@dataclass(frozen=True)
class OnSale(Mapped):
    on_sale: Mask
    has_counts: Mask

    def apply(self, values: Floats) -> Floats:
        return np.multiply(values, self.on_sale, out=values)

    @property
    def suits_counts(self) -> Mask:
        return self.inner.suits_counts & self.has_counts


@dataclass(frozen=True)
class WithLifecycle(Wrapper):
    """A method that was fitted to `Lives.history`, whose series may start later than the panel's."""

    lives: Lives
    kept: Ints  # The length of each history.

    def predict(self, future: Future) -> Distribution:
        return self._limit(self.inner.predict(future), future)

    def baseline(self, future: Future) -> Distribution | None:
        baseline = self.inner.baseline(future)
        return baseline and self._limit(baseline, future)

    def contributions(self, future: Future) -> dict[Hashable, Floats]:
        return {name: added * self.lives.on_sale(future) for name, added in self.inner.contributions(future).items()}

    def season(self, future: Future) -> Floats:
        return self.inner.season(future) * self.lives.on_sale(future)

    def past_contributions(self) -> dict[Hashable, Floats]:
        return {name: self._beside_panel(added, 0) for name, added in self.inner.past_contributions().items()}

    def effect_columns(self, ahead: bool = False) -> tuple[dict[str, Any], Ints]:
        return self.inner.effect_columns(ahead)

    def one_step(self, chosen: Mask) -> Floats:
        return self._beside_panel(self.inner.one_step(chosen), np.nan)

    def explained(self) -> Explained | None:
        if (found := self.inner.explained()) is None:
            return None
        values = self._beside_panel(found.values, self.lives.panel.values)
        return Explained(values, self._beside_panel(found.multipliers, 1))

    def anomalies(self) -> Anomalies:
        found = self.inner.anomalies()
        found = found._replace(steps=found.steps + (self.lives.panel.lengths - self.kept)[found.series])
        return found.only(found.steps >= self.lives.borrowed[found.series])

    def in_transition(self, horizon: int) -> Mask:
        lives, lengths = self.lives, self.lives.panel.lengths
        is_young = (lives.borrowed > 0) & (lengths - lives.borrowed < LAUNCH)
        return is_young | (lives.starts >= lengths) | (lives.ends < lengths + horizon)

    def details(self) -> dict[str, Any]:
        details, lives = self.inner.details(), self.lives
        is_alone = lives.has_like & (lives.borrowed == 0) & (self.kept < LAUNCH)
        reasons = np.where(is_alone, NO_DONOR, np.asarray(details.get("reason", ""), object))
        return details | {"reason": reasons, "borrowed": (self.kept - lives.panel.lengths + lives.borrowed).clip(0)}

    def _limit(self, distribution: Distribution, future: Future) -> Distribution:
        panel = self.lives.panel
        lent = replace(panel, values=panel.past_column(LENT)) if self.lives.borrowed.any() else panel
        return OnSale(distribution, self.lives.on_sale(future), lent.whole_numbers())

    def _beside_panel(self, of_history: Floats, before_launch: Any) -> Floats:
        panel = self.lives.panel
        own = np.minimum(self.kept, panel.lengths - self.lives.borrowed)
        values = np.full(len(panel.values), before_launch, float)
        values[ranges(panel.offsets[1:] - own, own)] = of_history[ranges(self.kept.cumsum() - own, own)]
        return values
