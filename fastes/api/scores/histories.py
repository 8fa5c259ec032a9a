"""The data that forecasts were made from. It gives the scale of MASE, and counts the steps ahead."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from fastes.api.scores.lineup import Lineup, changes, partners
from fastes.base.arrays import Floats, Ints, owners, ranges
from fastes.data.panel import Gaps, Panel, joined, panel_of
from fastes.data.rows import Rows
from fastes.data.times import Times
from fastes.results.forecast import Forecast
from fastes.results.metrics import Blocks
from fastes.results.scales import naive_lags, naive_scales


@dataclass(frozen=True, eq=False)
class History:
    panel: Panel
    period: int | None = None  # The one given, if any.
    train_size: int = 0
    origins: Ints | None = None  # By series and window, the steps before each forecast that was made from it.
    methods: Sequence[str] = ()  # Those that made them.
    seconds: Mapping[str, float] = field(default_factory=dict)
    runs_on: bool = False  # Whether it has what happened later, too.

    @classmethod
    def of(cls, result: Forecast) -> "History":
        return cls(result.panel, result.period, origins=result.panel.lengths[:, None], methods=["forecast"])

    @property
    def columns(self) -> list[Hashable]:
        """Those of its table, beside the dates and the values."""
        return [*self.panel.labels, *self.panel.changing, *(self.panel.past.columns if self.panel.past else ())]

    def steps(self, series: Ints, times: Times) -> Ints:
        return self.panel.calendar.steps(series, times.as_type(self.panel.calendar.type))


class Backtest(pd.DataFrame):
    """A plain table that also remembers its data, from which `accuracy` takes the scale of MASE."""

    _metadata: ClassVar[list[str]] = ["histories"]
    histories: tuple[History, ...] = ()  # One for each backtest that has gone into it.

    @property
    def _constructor(self) -> type["Backtest"]:
        return Backtest

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> Self:
        """pandas' hook for passing metadata on. By itself it does so only from a single table."""
        super().__finalize__(other, method, **options)
        if method in ("concat", "merge"):
            parts = other.objs if method == "concat" else [other.left, other.right]
            self.remember(each for part in parts for each in histories_of(part))
        return self

    def remember(self, histories: Iterable[History]) -> Self:
        self.histories, seconds = tuple(dict.fromkeys(histories)), Counter[str]()
        for history in self.histories:
            seconds.update(history.seconds)
        if seconds:
            self.attrs["seconds"] = dict(seconds)
        return self


def histories_of(table: Any) -> tuple[History, ...]:
    return table.histories if isinstance(table, Backtest) else ()


def as_backtest(results: Sequence[Forecast]) -> Backtest:
    """The results' tables one after another, each with the last date of its data as the `cutoff`."""
    tables = []
    for result in results:
        lengths = result.panel.lengths
        cutoffs = result.panel.calendar.dates(lengths - 1, np.ones_like(lengths)).repeat(result.horizon)
        tables.append(pd.DataFrame(joined(dict(result.table.items()), {"cutoff": cutoffs})))
    return Backtest(pd.concat(tables, ignore_index=True)).remember(map(History.of, results))


def history_before(lineup: Lineup, actuals: Rows, gaps: Gaps, period: int | None) -> History | None:
    """The actuals as a history, if they start over a season before a forecast. Less gives no fair scale."""
    firsts = lineup.take(np.flatnonzero(lineup.window_starts()))
    if actuals.times.as_type(lineup.times.type).utc.min() >= firsts.times.utc.max():
        return None
    history = History(panel_of(actuals, gaps)[0], runs_on=True)
    claim = _claim(history, firsts, partners(lineup.ids, history.panel.ids, "the actuals"))
    return history if (claim.ends > np.maximum(history.panel.periods(period)[claim.series], 1)).any() else None


class Claim(NamedTuple):
    """The blocks of a lineup whose series a history has."""

    history: History
    blocks: Ints
    series: Ints  # For each of those blocks, in the history's panel.
    ends: Ints  # And the steps of that series before the forecast.
    evidence: Ints  # The more, the surer that the block was forecast from this history.

    def only(self, kept: Any) -> "Claim":
        return Claim(self.history, self.blocks[kept], self.series[kept], self.ends[kept], self.evidence[kept])


def _claim(history: History, firsts: Lineup, own: Ints) -> Claim:
    """`firsts` has a row of each block, and `own` the history's number for each of its series."""
    blocks = np.flatnonzero(np.append(history.panel.lengths, 0)[own][firsts.series])
    series = own[firsts.series[blocks]]
    if firsts.cutoffs:
        ends = history.steps(series, firsts.cutoffs.take(blocks)) + 1
    elif history.runs_on:
        window_firsts = np.flatnonzero(starts := firsts.window_starts())[starts.cumsum() - 1]
        ends = history.steps(series, firsts.times.take(window_firsts[blocks]))
    else:
        ends = history.panel.lengths[series]
    return Claim(history, blocks, series, ends, np.zeros(len(blocks), np.int64))


def _claims(histories: Sequence[History], lineup: Lineup, blocks: Blocks, actuals: Floats) -> list[Claim]:
    """Ids do not settle which of several a block came from: they may lack ids, or have the same."""
    firsts = lineup.take(blocks.firsts)
    if len(histories) == 1:
        return [_claim(histories[0], firsts, partners(lineup.ids, histories[0].panel.ids, "train"))]
    claims, anyone = [], np.zeros(lineup.series[-1] + 1, np.int64)
    for history in histories:
        panel = history.panel
        claim = _claim(history, firsts, anyone if panel.ids is None else partners(lineup.ids, panel.ids, "its data"))
        counts = blocks.counts[claim.blocks]
        rows, series = ranges(blocks.firsts[claim.blocks], counts), claim.series.repeat(counts)
        steps = history.steps(series, lineup.times.take(rows))
        inside = np.flatnonzero((steps >= 0) & (steps < panel.lengths[series]))
        differs = np.abs(panel.values[(panel.offsets[series] + steps)[inside]] - actuals[rows[inside]]) > 0
        agrees = np.bincount(owners(counts)[inside[differs]], minlength=len(counts)) == 0
        evidence = 2 * agrees
        if history.origins is not None:
            evidence += 4 * (history.origins[claim.series] == claim.ends[:, None]).any(axis=1)
        claims.append(claim._replace(evidence=evidence))
    return claims


def _settled(claims: list[Claim], count: int, method: str | None = None) -> list[Claim]:
    """Each of `count` blocks goes to the first claim with the most evidence. Having run the method breaks a tie."""
    if len(claims) == 1:
        return claims
    most, winners = np.full((2, count), -1)
    for number, claim in enumerate(claims):
        evidence = claim.evidence + (method in claim.history.methods)
        better = evidence > most[claim.blocks]
        most[claim.blocks[better]], winners[claim.blocks[better]] = evidence[better], number
    return [claim.only(winners[claim.blocks] == number) for number, claim in enumerate(claims)]


def scales_of(
    histories: Sequence[History],
    lineup: Lineup,
    blocks: Blocks,
    actuals: Floats,
    methods: list[str],
    period: int | None,
) -> dict[str, Floats]:
    """For each method and block, the naive forecast's MAE and MSE up to its cutoff. NaN if there is no data."""
    claims = _claims(histories, lineup, blocks, actuals)
    if len({tuple(history.methods) for history in histories}) == 1:
        return dict.fromkeys(methods, _scales(_settled(claims, blocks.count), blocks.count, period))
    return {method: _scales(_settled(claims, blocks.count, method), blocks.count, period) for method in methods}


def _scales(claims: list[Claim], count: int, period: int | None) -> Floats:
    scales = np.full((2, count), np.nan)
    for history, blocks, series, ends, _ in claims:
        panel, ends = history.panel, np.clip(ends, 0, history.panel.lengths[series])
        begins = np.maximum(ends - history.train_size, 0) if history.train_size else np.zeros_like(ends)
        starts, lags = panel.offsets[series], naive_lags(panel.periods(period or history.period)[series], ends - begins)
        scales[:, blocks] = naive_scales(panel.values, starts + begins, starts + ends, lags)
    return scales


def steps_ahead(histories: Sequence[History], lineup: Lineup, actuals: Floats) -> Ints:
    """From 1. The calendar tells, also where rows were dropped; without one, a date's place in its window does."""
    windows = Blocks.starting(starts := lineup.window_starts())
    dates = np.cumsum(starts | changes(lineup.times.utc))
    ahead = dates - dates[windows.firsts][windows.owners] + 1
    for history, blocks, series, ends, _ in _settled(_claims(histories, lineup, windows, actuals), windows.count):
        counts = windows.counts[blocks]
        rows = ranges(windows.firsts[blocks], counts)
        steps = history.steps(series.repeat(counts), lineup.times.take(rows))
        ends = np.minimum(ends, steps[np.cumsum(counts) - counts])  # A `train` may run into the forecast.
        ahead[rows] = steps - ends.repeat(counts) + 1
    return ahead
