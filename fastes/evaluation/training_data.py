"""The data that forecasts were made from, which gives MASE its scale and tells how many steps ahead each row lies.

A result knows its own, and a `Backtest` is a table that remembers it. For other tables it is `train`, or the actuals
before the forecast.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, ranges, segment_ids
from fastes.data.calendars.times import Times
from fastes.data.panel import Panel, build_panel, join_columns
from fastes.evaluation.aligned import AlignedForecasts, MatchedActuals, match_series, run_starts
from fastes.results.forecast_tables import ForecastTables
from fastes.results.metrics import Blocks, naive_lags, naive_scales


@dataclass(frozen=True, eq=False)
class History:
    """A panel of training data, and how forecasts were made from it."""

    panel: Panel
    period: int | None = None  # The one that the caller gave, if any.
    train_size: int = 0  # The steps that each window trains on; 0 for all.
    origins: Ints | None = None  # By series and window, the number of steps before the forecast.
    methods: Sequence[str] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)  # By method.
    includes_actuals: bool = False  # Whether the panel runs on into the dates that were forecast.

    @classmethod
    def of(cls, result: ForecastTables) -> "History":
        return cls(result.panel, result.period, origins=result.panel.lengths[:, None], methods=["forecast"])

    @property
    def columns(self) -> list[Hashable]:
        """The columns of the table that it was read from, other than the dates and the values."""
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


def stack_results(results: Sequence[ForecastTables]) -> Backtest:
    """The results' tables one after another, each with the last date of its data as the `cutoff`."""
    tables = []
    for result in results:
        lengths = result.panel.lengths
        cutoffs = result.panel.calendar.dates(lengths - 1, np.ones_like(lengths)).repeat(result.horizon)
        tables.append(pd.DataFrame(join_columns(dict(result.table.items()), {"cutoff": cutoffs})))
    return Backtest(pd.concat(tables, ignore_index=True)).remember(map(History.of, results))


def history_in_actuals(forecasts: AlignedForecasts, actuals: MatchedActuals, period: int | None) -> History | None:
    """The actuals as training data, if some series has over a season before its forecast. Less gives no fair scale."""
    if (spans := _spans_in_actuals(forecasts, actuals)) is None:
        return None
    seasons = np.maximum(spans.history.panel.periods(period)[spans.series], 1)
    return spans.history if (spans.ends > seasons).any() else None


def naive_in_actuals(forecasts: AlignedForecasts, actuals: MatchedActuals) -> Floats:
    """For each row of one forecast: its series' last actual before the forecast began, or NaN."""
    naive = np.full(forecasts.series_count, np.nan)
    if (spans := _spans_in_actuals(forecasts, actuals)) and len(spans.series):
        ends = np.zeros(len(spans.history.panel), np.int64)
        ends[spans.series] = spans.ends
        owners = forecasts.series[forecasts.window_starts()][spans.blocks]
        naive[owners] = spans.history.panel.last_known(ends)[spans.series]
    return naive[forecasts.series]


def _spans_in_actuals(forecasts: AlignedForecasts, actuals: MatchedActuals) -> "TrainingSpans | None":
    firsts = forecasts.take(np.flatnonzero(forecasts.window_starts()))
    if actuals.rows.times.as_type(forecasts.times.type).utc.min() >= firsts.times.utc.max():
        return None
    return _locate(History(build_panel(actuals.rows, actuals.gaps)[0], includes_actuals=True), firsts, actuals.series)


class TrainingSpans(NamedTuple):
    """Where the training data of some blocks of forecast rows lies in one history."""

    history: History
    blocks: Ints
    series: Ints  # For each of those blocks, its series in the history's panel,
    ends: Ints  # and the number of steps before its forecast.

    def select(self, kept: Mask) -> "TrainingSpans":
        return TrainingSpans(self.history, self.blocks[kept], self.series[kept], self.ends[kept])


def _locate(history: History, firsts: AlignedForecasts, matches: Ints) -> TrainingSpans:
    """`firsts` has the first row of each block, and `matches` the history's number for each forecast series."""
    blocks = np.flatnonzero(np.append(history.panel.lengths, 0)[matches][firsts.series])
    series = matches[firsts.series[blocks]]
    if firsts.cutoffs:
        ends = history.steps(series, firsts.cutoffs.take(blocks)) + 1
    elif history.includes_actuals:
        starts = firsts.window_starts()
        window_firsts = np.flatnonzero(starts)[starts.cumsum() - 1]
        ends = history.steps(series, firsts.times.take(window_firsts[blocks]))
    else:
        ends = history.panel.lengths[series]
    return TrainingSpans(history, blocks, series, ends)


def _find_spans(histories: Sequence[History], forecasts: AlignedForecasts, blocks: Blocks) -> list[TrainingSpans]:
    """The blocks that each history may have been the training data of.

    A single history serves every series that it has. Joined backtests may share ids or lack them, so each of several
    serves only the blocks that it made: it has a window at their cutoff, and its values are their actuals.
    """
    firsts = forecasts.take(blocks.firsts)
    if len(histories) == 1:
        return [_locate(histories[0], firsts, match_series(forecasts.ids, histories[0].panel.ids, "train"))]
    own = forecasts.actual_columns()
    actuals = forecasts.numbers(own[0]) if own else np.full(len(forecasts), np.nan)
    found = []
    for history in histories:
        assert history.origins is not None
        if history.panel.ids is None:
            matches = np.zeros(forecasts.series_count, np.int64)
        else:
            matches = match_series(forecasts.ids, history.panel.ids, "its data")
        spans = _locate(history, firsts, matches)
        spans = spans.select((history.origins[spans.series] == spans.ends[:, None]).any(axis=1) & (spans.ends > 0))
        found.append(spans.select(_has_values(spans, blocks, forecasts.times, actuals)))
    return found


def _has_values(spans: TrainingSpans, blocks: Blocks, times: Times, values: Floats) -> Mask:
    """For each of the spans' blocks, whether the history agrees with `values` wherever both have one."""
    panel, counts = spans.history.panel, blocks.counts[spans.blocks]
    rows, series = ranges(blocks.firsts[spans.blocks], counts), spans.series.repeat(counts)
    steps = spans.history.steps(series, times.take(rows))
    inside = np.flatnonzero((steps >= 0) & (steps < panel.lengths[series]))
    differs = np.abs(panel.values[(panel.offsets[series] + steps)[inside]] - values[rows[inside]]) > 0
    return np.bincount(segment_ids(counts)[inside[differs]], minlength=len(counts)) == 0


def find_scales(
    histories: Sequence[History], forecasts: AlignedForecasts, blocks: Blocks, methods: list[str], period: int | None
) -> dict[str, Floats]:
    """For each method, the naive forecast's MAE and MSE in each block's training data; NaN where there is none.

    Where several histories made a block, a method takes the first that ran it, or else the first.
    """
    spans = _find_spans(histories, forecasts, blocks)
    scales = [_naive_errors(each, period) for each in spans]
    by_method = {}
    for method in methods:
        by_method[method] = np.full((2, blocks.count), np.nan)
        preferred = np.argsort([method not in history.methods for history in histories], kind="stable")
        for number in preferred[::-1]:
            by_method[method][:, spans[number].blocks] = scales[number]
    return by_method


def _naive_errors(spans: TrainingSpans, period: int | None) -> Floats:
    history, panel = spans.history, spans.history.panel
    ends = np.clip(spans.ends, 0, panel.lengths[spans.series])
    begins = np.maximum(ends - history.train_size, 0) if history.train_size else np.zeros_like(ends)
    lags = naive_lags(panel.periods(period or history.period)[spans.series], ends - begins)
    offsets = panel.offsets[spans.series]
    return naive_scales(panel.values, offsets + begins, offsets + ends, lags)


def steps_ahead(histories: Sequence[History], forecasts: AlignedForecasts) -> Ints:
    """Each row's steps ahead, from 1: by its history's calendar, or else by the place of its date in its window."""
    starts = forecasts.window_starts()
    windows = Blocks.starting(starts)
    dates = np.cumsum(starts | run_starts(forecasts.times.utc))
    ahead = dates - dates[windows.firsts][windows.owners] + 1
    # A window may hold the rows of several runs. They share a calendar, so its first row speaks for it.
    first_rows = Blocks(np.ones(windows.count, np.int64))
    for history, chosen, series, ends in _find_spans(histories, forecasts.take(windows.firsts), first_rows)[::-1]:
        counts = windows.counts[chosen]
        rows = ranges(windows.firsts[chosen], counts)
        steps = history.steps(series.repeat(counts), forecasts.times.take(rows))
        ends = np.minimum(ends, steps[np.cumsum(counts) - counts])  # A `train` may run into the forecast.
        ahead[rows] = steps - ends.repeat(counts) + 1
    return ahead
