"""Differences at any lags, and the way back to levels. Both use the weights of (1 - B^lag)^order, B being the lag."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints, offsets_of, owners
from fastes.base.checks import as_numbers, whole_number
from fastes.data.foreign import as_table
from fastes.data.ids import match_ids
from fastes.data.panel import DataOptions, Panel, borrowed_panel
from fastes.data.rows import Rows, as_rows
from fastes.data.runs import end_to_end
from fastes.data.times import as_times
from fastes.tools.filters import integrate, weighted_sums

MOST_DIFFERENCES = 10  # Each one can double the rounding error, and the number of weights.


def difference(
    data: Data, lag: int | Sequence[int] = 1, order: int = 1, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """The data, with each value replaced by `y[t] - y[t - lag]`, `order` times over.

    Several lags, such as `[1, 12]`, are applied in turn. The first rows, which have nothing to subtract, are NaN.
    """
    lags, weights = _lags_and_weights(lag, order)
    panel = borrowed_panel(data, **options)
    series = panel.failures.among(panel.lengths <= lags[-1])
    message = f"has {{count:,}} points, but this difference needs {lags[-1] + 1:,}. Use a smaller lag or order."
    panel.failures.add(series, message, count=panel.lengths[series])
    panel.failures.report()
    differences = np.empty_like(panel.values)
    weighted_sums(panel.values, panel.offsets, lags, weights, sums=differences)
    return panel.dated({panel.names.target: differences})


def undifference(
    data: Data, history: Data, lag: int | Sequence[int] = 1, order: int = 1, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """Turn differences back into levels. `history` is the data they were taken from, with the same `lag` and `order`.

    `data` is what `difference` returned, or a forecast of it: the result or its table. A list or an array follows on
    from the history's last point. A forecast's intervals are left out: the bounds of a sum are not sums of bounds.
    """
    lags, weights = _lags_and_weights(lag, order)
    past = borrowed_panel(history, **options)
    rows = _read_differences(data, past)
    partners = _match(rows, past)
    counts = np.where(rows.failures.ok, rows.ends - rows.starts, 0)
    starts, ends = past.offsets[partners], past.offsets[partners + 1]
    firsts = past.calendar.steps(partners, rows.times.take(rows.starts))
    future = replace(past, calendar=past.calendar[partners], ids=rows.ids, failures=rows.failures)

    differences, offsets = end_to_end(rows.values, rows.starts, counts), offsets_of(counts)
    levels, lost = np.empty_like(differences), np.empty_like(counts)
    integrate(past.values, starts, ends, differences, offsets, firsts, lags, weights, levels=levels, lost=lost)
    table = future.dated({rows.names.target: levels}, firsts, counts)

    astray = as_times(table[past.names.time], None).utc != end_to_end(rows.times.utc, rows.starts, counts)
    series, first = replace(rows, starts=offsets[:-1], ends=offsets[1:]).first_flagged(astray)
    message = "has differences that leave the history's calendar at {date}. Give one row for each of its dates."
    rows.failures.add(series, message, date=rows.times.text(first + (rows.starts - offsets[:-1])[series]))
    placed, series = rows.failures.ok.copy(), rows.failures.among(lost < counts)
    message = (
        "has no level at {date}, because an earlier one that it builds on is unknown. Give the history up to the "
        "first difference, and fill its gaps with fastes.fill_missing."
    )
    rows.failures.add(series, message, date=rows.times.text((rows.starts + lost)[series]))
    rows.failures.report()
    return table if placed.all() else table[placed[owners(counts)]].reset_index(drop=True)


def _lags_and_weights(lag: int | Sequence[int], order: int) -> tuple[Ints, Floats]:
    lags, order = [whole_number("lag", each) for each in as_numbers("lag", lag).tolist()], whole_number("order", order)
    if not 1 <= len(lags) * order <= MOST_DIFFERENCES:
        raise ValueError(f"lag and order ask for {len(lags) * order:,} differences; allowed: 1 to {MOST_DIFFERENCES}.")
    terms = Counter({0: 1})
    for each in lags * order:
        terms.subtract({power + each: weight for power, weight in terms.items()})
    powers = sorted(power for power, weight in terms.items() if weight)
    return np.array(powers), np.array([terms[power] for power in powers], float)


def _read_differences(data: Data, past: Panel) -> Rows:
    """Their rows, with times of the history's type. A forecast may be too short to show a calendar of its own."""
    data, names = as_table(data), past.names
    if not isinstance(data, pd.DataFrame | pd.Series):
        data = getattr(data, "table", data)
    if isinstance(data, pd.DataFrame) and names.target not in data and "forecast" in data:
        names = names._replace(target="forecast")
    rows = as_rows(data, names)
    if isinstance(data, pd.DataFrame | pd.Series):
        rows.times = rows.times.as_type(past.calendar.type)
    elif past.ids is None:
        rows.times = as_times(past.calendar.dates(past.lengths, rows.ends), None).as_type(past.calendar.type)
    return rows


def _match(rows: Rows, past: Panel) -> Ints:
    """The history of each series of differences. Those with none fail."""
    if rows.ids is None and past.ids is None:
        past.failures.report()
        return np.zeros(1, np.int64)
    if rows.ids is None or past.ids is None:
        raise ValueError("Only one of the differences and the history has ids. Give both the same id column.")
    partners = match_ids(rows.ids, past.ids)
    rows.failures.add(rows.failures.among(partners < 0), "is not in the history. Add it, or check the ids' type.")
    series = rows.failures.among(~past.failures.ok[partners])
    rows.failures.add(series, "has an unusable history. {why}", why=past.failures.reasons()[partners[series]])
    return np.maximum(partners, 0)
