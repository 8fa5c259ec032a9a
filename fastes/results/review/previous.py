"""An earlier forecast, laid beside this one: from a result, its table or a saved file."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.errors import invalid, option
from fastes.data.calendars.times import Times, as_text, as_times
from fastes.data.dataframes import as_table
from fastes.data.failures import warn
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.data.scale import Scale
from fastes.results.review.findings import LEAST_COUNT, NO_SERIES, Findings, figure, figures, movement, spans

LARGE = 0.2  # Of the previous forecast.
DEVIATIONS = 1.5  # Of the sum's noise. A slow mover's forecast moves by more than a fifth with every sale.


@dataclass(frozen=True)
class Previous:
    means: Floats  # By this forecast's series and step. NaN where there was none.
    vanished: Findings

    @classmethod
    def of(cls, previous: Any, panel: Panel, horizon: int) -> "Previous":
        ids, times, values = _columns(previous, panel)
        series, vanished = np.zeros(len(values), np.int64), Findings("vanished", np.empty(0, np.int64), np.empty(0), [])
        if panel.ids is not None:
            codes, distinct = _distinct(ids)
            distinct = pd.DataFrame({name: _like(distinct[name], panel.ids[name]) for name in panel.ids})
            places = match_ids(distinct, panel.ids)
            if (places < 0).all():
                theirs, own = (table.iloc[0].tolist() for table in (distinct, panel.ids))
                raise invalid("previous", f"has none of these series: its ids are like {theirs}, and these like {own}.")
            series, vanished = places[codes], _vanished(distinct, places < 0, codes, times, values, horizon)
        rows = np.flatnonzero(np.append(panel.failures.ok, False)[series])
        means = _laid(panel, horizon, series[rows], times.take(rows), values[rows])
        if np.isnan(means).all():
            warn(f"{option('previous')} has none of this forecast's dates, so no change could be looked for.")
        return cls(means, vanished)

    def changes(self, panel: Panel, means: Floats, deviations: Floats, fell_together: Mask) -> Findings:
        """In the sum over the dates that both cover. The series of `fell_together` have had their fall explained."""
        both = ~np.isnan(self.means)
        old, new = (np.nansum(each * both, axis=1) for each in (self.means, means))
        noise = np.hypot.reduce(np.nan_to_num(deviations) * both, axis=1)
        trifle = np.maximum(1e-6 * _sizes(panel), LEAST_COUNT * panel.whole_numbers())
        is_large = np.abs(new - old) > np.max([LARGE * np.abs(old), DEVIATIONS * noise, trifle], axis=0)
        series = np.flatnonzero(is_large & ~(fell_together & (new < old)))
        old, new, both, lengths = old[series], new[series], both[series], panel.lengths[series]
        horizon = both.shape[1]
        whens = spans(
            panel, series, lengths + both.argmax(axis=1), lengths + horizon - 1 - both[:, ::-1].argmax(axis=1)
        )
        details = [
            f"The forecast {when} is {figure(now)}, {movement(was, now)} from the previous {figure(was)}"
            for when, was, now in zip(whens, old.tolist(), new.tolist(), strict=True)
        ]
        return Findings("change", series, np.abs(new - old) * horizon / both.sum(axis=1), details)


def _sizes(panel: Panel) -> Floats:
    scale = Scale.of(panel.values, panel.offsets)
    return scale.highest - scale.lowest


def _columns(previous: Any, panel: Panel) -> tuple[pd.DataFrame, Times, Floats]:
    """The ids, times and forecasts of the rows that have one."""
    if isinstance(previous, str | os.PathLike):
        from fastes.files.saved_results import read_forecast

        previous = _with_own_numbers(read_forecast(previous), panel)
    table = as_table(previous)
    table = table if isinstance(table, pd.DataFrame) else getattr(table, "table", None)
    if not isinstance(table, pd.DataFrame):
        raise invalid("previous", "must be an earlier forecast, its table, or the path of a saved one.")
    keys, time = [] if panel.ids is None else list(panel.ids), panel.names.time
    if saved := table.attrs.get("columns"):  # A file's headers are text, and may have been renamed.
        if len(saved["id_col"]) == len(keys) and not set(keys) <= set(table):
            table = table.rename(columns=dict(zip(saved["id_col"], keys, strict=True)))
        time = time if time in table else saved["time_col"]
    if lacking := [name for name in (*keys, time, "forecast") if name not in table]:
        raise invalid("previous", f"has no column {lacking[0]!r}. Give a forecast with the same columns as this one.")
    if not pd.api.types.is_numeric_dtype(table["forecast"]):
        raise invalid("previous", "has text in its column 'forecast'. Make it numbers, or give the file's path.")
    table = table.loc[table["forecast"].notna() & table[time].notna(), [*keys, time, "forecast"]]
    if table.empty:
        raise invalid("previous", "has no row with a date and a forecast.")
    return table[keys], as_times(table[time], time), table["forecast"].to_numpy(float)


def _with_own_numbers(saved: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """Times such as 2024 or 202412 come out of a file as dates. If this forecast has numbers, spell them back."""
    time = saved.attrs["columns"]["time_col"]
    if panel.calendar.type.unit is not None or saved[time].dtype.kind != "M":
        return saved
    series = np.array([panel.failures.ok.argmax()])
    [own] = panel.calendar[series].dates(panel.lengths[series], np.ones_like(series))
    codes, dates = pd.factorize(saved[time])
    spelling = {4: "%Y", 6: "%Y%m" if dates.is_month_start.all() else "%G%V", 8: "%Y%m%d"}.get(len(str(own)))
    if spelling:
        saved[time] = dates.strftime(spelling).astype(np.int64)[codes]
    return saved


def _distinct(ids: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
    """Each row's place among the distinct ids, and those."""
    codes = ids.groupby(list(ids), dropna=False, observed=True, sort=False).ngroup().to_numpy()
    return codes, ids.take(np.unique(codes, return_index=True)[1]).reset_index(drop=True)


def _like(theirs: pd.Series, own: pd.Series) -> pd.Series:
    """Ids in this forecast's own type, where they stand for one of its ids. A file has them all as text."""
    if theirs.dtype == own.dtype and own.dtype != object:
        return theirs
    known = own.drop_duplicates().tolist()
    by_text, by_value = {str(each): each for each in known}, {each: each for each in known}
    parse = {"i": int, "u": int, "f": float, "M": pd.Timestamp}.get(pd.Index(known).dtype.kind)

    def converted(label: Any) -> Any:
        if parse and isinstance(label, str):
            with suppress(ValueError):
                return parse(label)
        return by_value.get(label, by_text.get(str(label), label))

    return pd.Series([converted(label) for label in theirs.tolist()], dtype=object).infer_objects()


def _laid(panel: Panel, horizon: int, series: Ints, times: Times, values: Floats) -> Floats:
    kind, means = panel.calendar.type, np.full((len(panel), horizon), np.nan)
    if (times.type.unit is None) != (kind.unit is None):
        raise invalid("previous", "and this forecast have different kinds of time: dates in one, numbers in the other.")
    if (times.type.zone is None) != (kind.zone is None):  # A workbook keeps only the local clock.
        times = replace(times, by_wall=True)
    if kind.period is None:
        times = replace(times, type=replace(times.type, period=None)).as_type(kind)
    else:  # A file has the first day of each period.
        times = as_times(pd.DatetimeIndex(times.wall.view(f"M8[{times.type.unit}]")).to_period(kind.period), None)
    steps = panel.calendar.steps(series, times)
    is_same = as_times(panel.calendar[series].dates(steps, np.ones_like(steps)), None).utc == times.utc
    steps -= panel.lengths[series]
    shared = is_same & (steps >= 0) & (steps < horizon)
    means[series[shared], steps[shared]] = values[shared]
    if np.count_nonzero(~np.isnan(means)) < shared.sum():
        raise invalid("previous", "has a series and date twice. Give one forecast, with the same id columns as this.")
    return means


def _vanished(ids: pd.DataFrame, gone: Mask, codes: Ints, times: Times, values: Floats, horizon: int) -> Findings:
    rows = np.flatnonzero(gone[codes])
    own = pd.DataFrame({"tick": times.utc[rows], "value": values[rows]}).groupby(codes[rows])
    firsts, lasts = (as_text(times.type.restore(ticks.to_numpy())) for ticks in (own["tick"].min(), own["tick"].max()))
    totals, counts = own["value"].sum().to_numpy(), own.size().to_numpy()
    details = [
        f"It is no longer in the data, though its previous forecast was {total} from {first} to {last}"
        for total, first, last in zip(figures(totals), firsts, lasts, strict=True)
    ]
    return Findings("vanished", np.full(len(totals), NO_SERIES), np.abs(totals) / counts * horizon, details, ids[gone])
