"""Find the series that an export adds for its own totals. In a sum across series they would count twice."""

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Mask

from .cells import TOTAL, fold

ROUNDING = 1e-4  # Of a total, by which it may differ from the sum of the figures shown.


def subtotal_rows(table: pd.DataFrame, ids: list[str], time: str, target: str) -> Mask:
    """The rows of series that are named as totals, and that all the others add up to, or those just above or below.

    The name alone would not do, since a product may be called Total.
    """
    is_named = np.zeros(len(table), bool)
    for name in ids:
        is_named |= table[name].isin([text for text in table[name].unique() if TOTAL.search(fold(str(text)))])
    if not is_named.any():
        return np.zeros(len(table), bool)
    series = table.groupby(ids, sort=False, observed=True, dropna=False).ngroup().to_numpy()
    values = pd.to_numeric(table[target], errors="coerce").to_numpy(float)
    weights = 2 + np.cos(pd.factorize(table[time])[0])  # Equal volumes then mean equal values, date by date.
    volumes = np.bincount(series, weights * np.nan_to_num(values, posinf=0, neginf=0)).astype(float)
    named = (np.bincount(series, is_named) > 0) & (volumes != 0)
    found = _sum_those_before(volumes, named)
    found |= _sum_those_before((volumes * ~found)[::-1], (named & ~found)[::-1])[::-1]
    found |= named & np.isclose(2 * volumes, volumes[~found].sum(), rtol=ROUNDING, atol=0)
    return found[series]


def _sum_those_before(volumes: Floats, named: Mask) -> Mask:
    """Which of the named series are the sum of a run that ends just before them, leaving out earlier totals."""
    found, running = np.zeros(len(volumes), bool), np.append(0, np.cumsum(volumes))
    for each in np.flatnonzero(named):
        found[each] = np.isclose(running[each] - running[:each], volumes[each], rtol=ROUNDING, atol=0).any()
        running[each + 1 :] -= volumes[each] * found[each]
    return found
