"""The error measures, for blocks of forecasts laid end to end, and the scales of MASE and RMSSE.

An error is the actual value less the forecast. A scale is the naive forecast's error in the training data.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, segment_ids
from fastes.jit.compiling import kernel


class RowGroups:
    """Rows in `count` groups; `owners` has the group of each. NaN rows are left out of every sum and mean."""

    def __init__(self, owners: Ints, count: int) -> None:
        self.owners, self.count = owners, count

    def sum(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.owners, np.where(np.isnan(values), 0, values), self.count), float)

    def mean(self, values: Floats) -> Floats:
        return self.sum(values) / np.bincount(self.owners, ~np.isnan(values), self.count)


class Blocks(RowGroups):
    """Groups of consecutive rows, each one forecast of one series."""

    def __init__(self, counts: Ints) -> None:
        super().__init__(segment_ids(counts), len(counts))
        self.counts, self.firsts = counts, np.cumsum(counts) - counts

    @classmethod
    def starting(cls, starts: Mask) -> "Blocks":
        return cls(np.diff(np.flatnonzero(starts), append=len(starts)))

    def previous(self, values: Floats) -> Floats:
        """The value of the row before each; NaN at the start of a block."""
        earlier = np.roll(values, 1)
        earlier[self.firsts] = np.nan
        return earlier


@np.errstate(divide="ignore", invalid="ignore")
def point_measures(blocks: Blocks, actual: Floats, forecast: Floats, scales: Floats | None) -> dict[str, Floats]:
    """The measures of each block; inf where one divides by zero. `scales` is the result of `naive_scales`."""
    errors = actual - forecast
    ratios = np.where((actual == 0) & ~np.isnan(errors), np.inf, 100 * errors / actual)
    me, mse, mae = blocks.mean(errors), blocks.mean(errors**2), blocks.mean(np.abs(errors))
    measures = {"me": me, "mse": mse, "rmse": np.sqrt(mse), "mae": mae}
    measures |= {"mpe": blocks.mean(ratios), "mape": blocks.mean(np.abs(ratios))}
    measures["smape"] = blocks.mean(
        np.where(errors == 0, 0, 200 * np.abs(errors) / (np.abs(actual) + np.abs(forecast)))
    )
    if scales is not None:
        measures |= {"mase": _scaled(mae, scales[0]), "rmsse": np.sqrt(_scaled(mse, scales[1]))}
    centred = errors - me[blocks.owners]
    measures["acf1"] = blocks.sum(centred * blocks.previous(centred)) / blocks.sum(centred**2)
    before = blocks.previous(actual)
    changes = np.where(np.isnan(errors), np.nan, actual / before - 1)
    theil = np.sqrt(blocks.sum((errors / before) ** 2) / blocks.sum(changes**2))
    return measures | {"theil_u": np.where(np.isfinite(theil), theil, np.nan)}


@np.errstate(divide="ignore", invalid="ignore")
def interval_measures(
    blocks: Blocks, actual: Floats, low: Floats, high: Floats, level: str, scales: Floats | None
) -> dict[str, Floats]:
    """The share of actuals inside the interval, and the scaled interval score: its width plus a fine for misses."""
    missed = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    measures = {f"coverage-{level}": blocks.mean(np.where(np.isnan(missed), np.nan, missed == 0))}
    if scales is not None:
        measures[f"msis-{level}"] = _scaled(blocks.mean(high - low + 200 / (100 - float(level)) * missed), scales[0])
    return measures


@np.errstate(divide="ignore", invalid="ignore")
def quantile_measures(
    blocks: Blocks, actual: Floats, quantiles: dict[float, Floats], scales: Floats | None
) -> dict[str, Floats]:
    """Twice the pinball loss, which for the median is the absolute error, averaged over the quantiles."""
    losses = [2 * np.maximum(p * (actual - values), (p - 1) * (actual - values)) for p, values in quantiles.items()]
    loss = blocks.mean(np.mean(losses, axis=0))
    return {"quantile_loss": loss} | ({} if scales is None else {"sql": _scaled(loss, scales[0])})


def _scaled(values: Floats, scales: Floats) -> Floats:
    return np.where(scales == 0, np.inf, values / scales)


def naive_lags(periods: Ints, lengths: Ints | int) -> Ints:
    """The lag of the naive forecast: the period if the training data is longer than one season, else 1."""
    return np.where((periods > 0) & (periods < lengths), periods, 1)


def naive_scales(values: Floats, begins: Ints, ends: Ints, lags: Ints) -> Floats:
    """The mean absolute and the mean squared change over `lag` steps in each `values[begin:end]`; NaN if none."""
    scales = np.empty((2, len(begins)))
    _mean_changes(values, begins, ends, lags, absolute=scales[0], squared=scales[1])
    return scales


@kernel
def _mean_changes(values: Floats, begins: Ints, ends: Ints, lags: Ints, absolute: Floats, squared: Floats) -> None:
    """Where a slice extends the one before, as an expanding window does, the sums carry on from that one."""
    done, count, total, squares = 0, 0, 0.0, 0.0
    for run in range(len(begins)):
        y, lag = values[begins[run] : ends[run]], lags[run]
        if not (run and begins[run] == begins[run - 1] and lag == lags[run - 1] and len(y) >= done):
            done, count, total, squares = lag, 0, 0.0, 0.0
        for t in range(done, len(y)):
            change, done = abs(y[t] - y[t - lag]), t + 1
            if change == change:
                count, total, squares = count + 1, total + change, squares + change * change
        absolute[run], squared[run] = total / count, squares / count
