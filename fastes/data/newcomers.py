"""Make room in a panel for the series that an extract adds, and find their calendars."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fastes.base.arrays import Ints, Mask, offsets_of, owners, ranges
from fastes.data.calendars.clocks import PATTERN
from fastes.data.calendars.outlying_dates import ENOUGH_DATES
from fastes.data.calendars.table_facts import infer_calendar
from fastes.data.calendars.times import as_times
from fastes.data.failures import Failures
from fastes.data.ids import cells_of, group_rows, match_ids
from fastes.data.panel import Panel
from fastes.data.rows import Names, Rows, as_rows


def with_newcomers(panel: Panel, rows: Rows) -> tuple[Panel, Ints, Ints]:
    """The panel with an empty series for each new id, and no failures or covariates.

    Also each series' number in the old panel, or -1; and the number in the new one of each series of `rows`.
    """
    if (rows.ids is None) != (panel.ids is None):
        raise ValueError("Only one of the old and the new data has ids. Give both the same columns.")
    ids, order, partners = panel.ids, np.arange(len(panel)), np.zeros(1, np.int64)
    if ids is not None and rows.ids is not None:
        partners = match_ids(rows.ids, ids)
        if len(new := np.flatnonzero(partners < 0)):
            _check_alike(ids, rows.ids, none_match=len(new) == len(partners))
            partners[new], ids = len(panel) + np.arange(len(new)), pd.concat([ids, rows.ids.take(new)])
            order = _order(ids, len(panel))
            ids, partners = ids.take(order).reset_index(drop=True), np.argsort(order)[partners]

    # Until it has dates of its own, a newcomer follows on from a series that has some.
    is_old = order < len(panel)
    lenders = np.where(is_old, order, panel.failures.ok.argmax())
    lengths = panel.lengths[lenders]
    calendar, offsets = panel.calendar[lenders].shifted(lengths * ~is_old), offsets_of(lengths * is_old)
    absent = panel.absent[lenders] * is_old
    wider = Panel(panel.values, offsets, calendar, ids, panel.names, Failures(ids), absent, panel.gaps)
    return wider, np.where(is_old, order, -1), partners


def with_calendars(panel: Panel, rows: Rows, partners: Ints, chosen: Mask, spans: Ints) -> Panel:
    """The panel with a calendar for these series of `rows`, from their first row. Those that follow none fail.

    They are read beside a typical series of the others, which reach `spans` steps: a row or two show no step.
    """
    ids, typical = panel.ids, _typical(panel, spans)
    assert ids is not None
    counts, lent = (rows.ends - rows.starts)[chosen], np.maximum(spans[typical], ENOUGH_DATES)
    own = rows.times.take(ranges(rows.starts[chosen], counts)).as_type(panel.calendar.type)
    beside = as_times(panel.calendar[typical].dates(spans[typical] - lent, lent), None)
    own, beside = panel.calendar.as_dates(own), panel.calendar.as_dates(beside)
    dates = beside.type.restore(np.append(own.utc, beside.utc))
    sample = as_rows(pd.DataFrame({"unique_id": owners(np.append(counts, lent)), "ds": dates, "y": 0.0}), Names())

    series = partners[chosen]
    sample.failures = Failures(ids.take(np.append(series, typical)))
    found, _ = infer_calendar(sample, panel.gaps)
    panel.failures.absorb(sample.failures, np.append(series, -1))
    if found.numbering:
        panel.failures.add(series, "is new, and its times spell dates, while the others' do not. Fit it apart.")
    offered, rules = found.rules[:-1].copy(), panel.calendar.rules.copy()
    offered["anchor"][offered["clock"] == PATTERN] += len(panel.calendar.patterns)
    usable = panel.failures.ok[series]
    rules[series[usable]] = offered[usable]
    patterns = panel.calendar.patterns + found.patterns
    return replace(panel, calendar=replace(panel.calendar, rules=rules, patterns=patterns))


def _check_alike(old: pd.DataFrame, new: pd.DataFrame, none_match: bool) -> None:
    """Ids that were read as numbers once and as text the next time would make every series a new one."""
    for name in old if none_match else ():
        if is_numeric_dtype(np.asarray(old[name])) != is_numeric_dtype(np.asarray(new[name])):
            raise ValueError(f"Only one of the old and the new data has numbers in {name!r}. Give both the same type.")


def _order(ids: pd.DataFrame, old: int) -> Ints:
    """That of the ids, as in a fit to all the rows. If the `old` ones were in another, the new ones come last."""
    order = group_rows({name: cells_of(column) for name, column in ids.items()}).starts
    return order if np.array_equal(order[order < old], np.arange(old)) else np.arange(len(ids))


def _typical(panel: Panel, spans: Ints) -> Ints:
    """One series: of those with the commonest step, the longest that ends last."""
    series = np.flatnonzero(panel.lengths)
    _, kinds = np.unique(panel.calendar.seconds()[series], return_inverse=True)
    series = series[kinds == np.bincount(kinds, spans[series]).argmax()]
    lasts = as_times(panel.calendar[series].dates(spans[series] - 1, np.ones_like(series)), None)
    return series[np.lexsort((spans[series], lasts.utc))[-1:]]
