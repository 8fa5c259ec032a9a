"""The table of exceptions: which findings there are, which of them one cause explains, and their order."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Mask
from fastes.data.panel import Panel, label_rows
from fastes.results.method import Fitted
from fastes.results.postprocessing import Limited
from fastes.results.review.extract import Extract, late_rows
from fastes.results.review.findings import NO_SERIES, Findings
from fastes.results.review.flags import Flags
from fastes.results.review.histories import Histories
from fastes.results.review.outliers import Outliers
from fastes.results.review.previous import Previous


def exceptions_table(
    panel: Panel, fitted: Fitted, limited: Limited, summary: pd.DataFrame, period: int | None, previous: Any
) -> pd.DataFrame:
    ok, horizon = panel.failures.ok, limited.mean.shape[1]
    earlier = previous if isinstance(previous, Previous | None) else Previous.of(previous, panel, horizon)
    with np.errstate(all="ignore"):  # A failed series may hold anything.
        means, deviations = (np.where(ok[:, None], each, np.nan) for each in (limited.mean, limited.deviations))
        histories = Histories.of(panel, fitted.explained(), period)
        left_out = fitted.anomalies()
        outliers = Outliers.of(left_out, histories)
        histories = outliers.without_spikes(histories)
        of_table, signs, closed = _scan(histories, horizon)
        flags = Flags(histories, signs, means, deviations, np.abs(means).sum(axis=1), left_out)

        is_late = np.zeros(len(panel), bool)
        if late := late_rows(histories, flags.volumes):
            of_table, is_late = [*of_table, late[0]], late[1]
        causes = _causes(flags, limited, summary, _unexplained(outliers, flags, closed), is_late, fitted)
        if earlier:
            fell_together = histories.cycles["is_current"] & bool(of_table) & closed[:1].any()
            causes = [
                *_with_changes(causes, earlier.changes(panel, means, deviations, fell_together)),
                earlier.vanished,
            ]
    return _ranked(panel, of_table + causes)


def _scan(histories: Histories, horizon: int) -> tuple[list[Findings], np.ndarray, Mask]:
    """The table's own findings; the series' signs; and the last steps, backwards, that were not held against them."""
    extract = Extract.of(histories)
    closed = np.empty(0, bool) if extract is None else extract.closed.copy()
    signs = histories.signs(closed)
    if extract is None:
        return [], signs, closed
    if short := extract.part_filled(histories, signs, horizon):
        closed[: short[1]] = True
        return [short[0]], histories.signs(closed), closed
    return list(filter(None, [extract.standstill(histories, horizon)])), signs, closed


def _unexplained(outliers: Outliers, flags: Flags, closed: Mask) -> Outliers:
    """Those that are no part of another finding."""
    signs, steps, histories = flags.signs[outliers.series], outliers.steps, flags.histories
    ages = histories.lengths[outliers.series] - 1 - steps
    explained = histories.cycles["is_current"][outliers.series] & np.isin(ages, np.flatnonzero(closed))
    explained |= (signs["zeros_begin"] <= steps) & (steps < signs["zeros_end"])
    explained |= signs["is_short"] & (ages == 0)
    is_level = np.abs(outliers.values - outliers.expected) < 2.5 * np.abs(signs["new"] - signs["old"])
    explained |= (signs["step"] > 0) & ((np.abs(steps - signs["step"]) <= 1) | ((steps > signs["step"]) & is_level))
    return outliers.only(~explained & histories.panel.failures.ok[outliers.series])


def _causes(
    flags: Flags, limited: Limited, summary: pd.DataFrame, outliers: Outliers, is_late: Mask, fitted: Fitted
) -> list[Findings]:
    """The rows of single series, those first that best account for a change in the forecast."""
    signs, histories, ok = flags.signs, flags.histories, flags.panel.failures.ok
    judged = ok & ~fitted.in_transition(flags.horizon)
    stale = judged & (histories.behind > 0) & ~is_late
    never_sold, dead = judged & ~stale & signs["never_sold"], judged & ~stale & signs["is_dead"]
    alive = judged & ~stale & ~never_sold & ~dead  # Of the others there is no more to say.
    new = alive & flags.are_new()
    has_zeros, still_out = alive & (signs["zeros_end"] > 0), signs["zeros_end"] == histories.lengths
    short, stepped = alive & signs["is_short"] & ~still_out, alive & (signs["step"] > 0) & ~new & ~still_out
    fell = (has_zeros & still_out) | short | (stepped & (signs["new"] < signs["old"]))
    is_first_order = new[outliers.series] & (outliers.steps == signs["launch"][outliers.series])
    return [
        *flags.status("failed", summary, ~ok),
        flags.stale(stale),
        flags.never_sold(never_sold),
        flags.dead(dead),
        flags.step(stepped),
        flags.part_filled(short),
        flags.stock_out(has_zeros),
        flags.new(new),
        *flags.status("doubtful", summary, alive & ~new),
        flags.bound(limited, alive & ~(fell & (limited.lower[:, 0] == 0) & (limited.upper is None))),
        *outliers.only(alive[outliers.series] & ~is_first_order).findings(histories, flags.horizon),
        *flags.status("fallback", summary, alive & ~new),
    ]


def _with_changes(causes: list[Findings], changes: Findings) -> list[Findings]:
    """A change whose cause has a row is told in that row. A fallback, or a row with far less at stake, is no cause."""
    untold, merged = dict(zip(changes.series.tolist(), range(len(changes.series)), strict=True)), []
    for found in causes:
        details, impacts = list(found.details), found.impacts.copy()
        for row in np.flatnonzero(np.isin(found.series, changes.series) & (found.flag != "fallback")):
            change = untold.get(found.series[row])
            if change is not None and (found.flag == "dead" or impacts[row] >= changes.impacts[change] / 4):
                details[row] += f"; t{changes.details[change][1:]}"
                impacts[row] = max(impacts[row], changes.impacts[change])
                del untold[found.series[row]]
        merged.append(replace(found, details=details, impacts=impacts))
    rows = list(untold.values())
    return [
        *merged,
        Findings("change", changes.series[rows], changes.impacts[rows], [changes.details[k] for k in rows]),
    ]


def _ranked(panel: Panel, found: list[Findings]) -> pd.DataFrame:
    impacts = np.nan_to_num(np.concatenate([each.impacts for each in found]))
    order = np.argsort(-impacts, kind="stable")
    flags = np.array([each.flag for each in found], object).repeat([len(each.series) for each in found])
    details = np.array([f"{detail}." for each in found for detail in each.details], object)
    texts = {"flag": pd.Series(flags[order], dtype=str), "detail": pd.Series(details[order], dtype=str)}
    return label_rows(_ids(panel, found), texts | {"impact": impacts[order]}, order)


def _ids(panel: Panel, found: list[Findings]) -> pd.DataFrame | None:
    """A row about the whole table has none. Vanished series come last, and bring their own."""
    if panel.ids is None:
        return None
    series = np.concatenate([each.series for each in found if each.ids is None])
    ids = panel.ids.reset_index(drop=True)
    if (series == NO_SERIES).any():  # Whole numbers must stay whole beside a missing id.
        ids = ids.apply(lambda column: column.convert_dtypes() if column.dtype.kind in "iub" else column)
    gone = [each.ids for each in found if each.ids is not None and len(each.ids)]
    parts = [ids.reindex(series)] * bool(len(series) or not gone) + gone
    return pd.concat(parts, ignore_index=True)
