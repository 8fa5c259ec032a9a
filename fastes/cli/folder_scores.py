"""A backtest's overall scores, as `accuracy(overall=True)` gives them, from sums over its parts."""

import pandas as pd

import fastes
from fastes.api.scores.histories import Backtest
from fastes.api.scores.measuring import UNDEFINED
from fastes.cli.process import say

BY_VOLUME = ["wape", "bias"]


def sums_of(rows: Backtest) -> pd.DataFrame:
    """By method, each measure's "sum" and the "divisor" that goes with it: a count of series, or their volume."""
    [history] = rows.histories
    names, methods = history.panel.names, list(history.methods)
    lacking = rows[methods].isna()
    actuals = rows[names.target].mask(lacking.loc[:, ~lacking.all()].any(axis=1))  # All are scored on the same rows.
    by_series = fastes.accuracy(rows.assign(**{str(names.target): actuals}), methods=methods)
    by_method = by_series.drop(columns=[*names.keys, *BY_VOLUME]).groupby("method", sort=False)

    excess = rows[methods].sub(actuals, axis=0)
    volumes = excess.notna().mul(actuals.abs(), axis=0).sum()
    sums = by_method.sum().assign(wape=100 * excess.abs().sum(), bias=100 * excess.sum(), seconds=dict(history.seconds))
    return pd.concat({"sum": sums, "divisor": by_method.count().assign(wape=volumes, bias=volumes)}, axis=1)


def overall(parts: list[pd.DataFrame]) -> pd.DataFrame:
    totals = pd.concat(parts).groupby(level=0, sort=False).sum()
    sums, divisors = totals["sum"], totals["divisor"]
    for measure, note in UNDEFINED.items():
        if count := (divisors["mae"] - divisors[measure]).max():
            say(note.format(count=count))
    means = sums[divisors.columns] / divisors.where(divisors > 0)
    return means.assign(seconds=sums["seconds"]).rename_axis("method").reset_index()
