"""Restore the demand of rows that sold out, whose values say only "at least this much".

The square root of demand is taken to be normal around that of a one-step prediction. Its bias and its spread are
estimated for each series as in a Tobit model, and each sold-out row gets a value from the part of the distribution
above its sales. Those values are spread over that part, not set to its mean, so that intervals keep their width. A few
rounds of predicting and restoring settle it, and then any method can run on the result.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, ranges, segment_ids
from fastes.base.errors import invalid
from fastes.data.panel import Panel
from fastes.results.method import Fitted
from fastes.results.normal_tail import LOSSES, SCORES, TAILS

ROUNDS, ITERATIONS = 3, 15
ANSCOMBE = 3 / 8  # Added to counts, it brings their square roots nearest to normal.
USUAL_SPREAD = 0.1  # Of a square root, as a share of it. It counts as one more row, for a series that always sold out.
GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread evenly between 0 and 1, whichever of them are taken.


def restore_demand(panel: Panel, column: Hashable, fit: Callable[[Panel, int], Fitted], may_be_missing: bool) -> Panel:
    """`fit` gives the one-step predictions. A row that had nothing to sell tells nothing, and so may become missing."""
    if panel.past is not None and column in panel.past.categories:
        raise invalid("censored", f"must name a column of 0 and 1, or True and False; {column!r} holds text.")
    marks = panel.past_column(column)
    others = marks[(marks != 0) & (marks != 1) & ~np.isnan(marks)]
    if len(others):  # The stock itself would mean the opposite.
        raise invalid("censored", f"must name a column of 0 and 1, or True and False; {column!r} holds {others[0]:g}.")
    sold_out = (marks == 1) & ~np.isnan(panel.values)
    chosen = (np.bincount(segment_ids(panel.lengths)[sold_out], minlength=len(panel)) > 0) & panel.failures.ok
    if not chosen.any():
        return panel
    own, rows = panel.only(chosen), chosen.repeat(panel.lengths)
    own.failures.ok &= chosen
    sold_out, is_later = sold_out[rows], ranges(0, own.lengths) > 0  # A series starts with a value.
    is_void = sold_out & is_later & (own.values <= 0)

    demand = np.where(sold_out & is_later, np.nan, own.values)
    for _ in range(ROUNDS):
        fitted = fit(replace(own.fork(), values=np.where(is_void, np.nan, demand)), 1)
        demand = _restore(own, sold_out, fitted)
    values = panel.values.copy()
    values[rows] = np.where(is_void & may_be_missing, np.nan, demand)
    return replace(panel, values=values)


def _restore(panel: Panel, sold_out: Mask, fitted: Fitted) -> Floats:
    series, count, is_whole = segment_ids(panel.lengths), len(panel), panel.whole_numbers()
    sales, predictions = panel.values.clip(0), fitted.one_step(panel.failures.ok).clip(0)
    means = np.bincount(series, np.nan_to_num(sales), count) / panel.counts().clip(1)
    shifts = ANSCOMBE * is_whole[series]
    expected = np.sqrt(np.where(np.isfinite(predictions), predictions, means[series]) + shifts)
    # A count of at least 5 is one that would round to 5 or more.
    residuals = np.sqrt((sales + shifts - 0.5 * (sold_out & is_whole[series])).clip(0)) - expected

    is_kept = ~np.isnan((fitted.explained() or panel).values)  # Neither missing nor excluded.
    exact, bounded = is_kept & ~sold_out & (predictions > 0), sold_out & (sales > 0)
    usual = USUAL_SPREAD**2 * means + 1e-300
    biases, spreads = _tobit(series[exact], residuals[exact], series[bounded], residuals[bounded], usual)

    biases, spreads = biases[series[sold_out]], spreads[series[sold_out]]
    lowest = np.where(bounded[sold_out], (residuals[sold_out] - biases) / spreads, SCORES[0])
    shares = 0.01 + 0.98 * (ranges(1, panel.lengths)[sold_out] * GOLDEN % 1)
    scores = np.interp(-shares * np.interp(lowest, SCORES, TAILS), -TAILS, SCORES)
    restored = (expected[sold_out] + biases + spreads * scores).clip(0) ** 2 - shifts[sold_out]
    demand = panel.values.copy()
    demand[sold_out] = np.maximum(np.where(is_whole[series[sold_out]], np.rint(restored), restored), sales[sold_out])
    return demand


def _tobit(series: Ints, values: Floats, bounded: Ints, bounds: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """Each series' mean and standard deviation, by EM, from exact values and from lower bounds of further ones."""
    count = len(usual)
    rows = np.bincount(series, minlength=count) + np.bincount(bounded, minlength=count) + 1
    sums, squares = np.bincount(series, values, count), np.bincount(series, values**2, count) + usual
    firsts, seconds = bounds.clip(0), bounds.clip(0) ** 2  # The moments of what lies above each bound.
    for _ in range(ITERATIONS):
        means = (sums + np.bincount(bounded, firsts, count)) / rows
        variances = np.maximum((squares + np.bincount(bounded, seconds, count)) / rows - means**2, usual / rows)
        mean, spread = means[bounded], np.sqrt(variances)[bounded]
        scores = ((bounds - mean) / spread).clip(SCORES[0], SCORES[-1])
        mills = scores + np.interp(scores, SCORES, LOSSES / TAILS)
        firsts = mean + spread * mills
        seconds = firsts**2 + spread**2 * (1 + scores * mills - mills**2)
    return means, np.sqrt(variances)
