"""Bring a later export into the shape of a saved forecast, so that `fastes accuracy` can score one against the other.

Both are long tables that were read from files, so their ids are text. The export may have other headers, ids that lost
their leading zeros, or the series and periods of which the forecast holds sums. Messages name the command's options.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.display import format_date, pluralise
from fastes.data.calendars.times import as_times
from fastes.data.rows import Gaps, Names
from fastes.evaluation.aligned import AlignedForecasts, MatchedActuals, align, match_actuals
from fastes.files.cells import EXAMPLES, factorize_text, fold, join_labels, quote_some, restore_zeros

ID_SEPARATOR = " / "  # The reader joins several id columns with it, their names and their values alike.
SAME_PERIODS = "Give an export of the same periods, or the same --aggregate as for the forecast."
FILLED = 0.75  # A last period with less than this share of its forecast may not be over,
BROAD = 0.6  # if the series that fall so short have this share of the volume.


@dataclass(frozen=True)
class Files:
    """The names of the two files, for messages, and where to send notes on what was done to them."""

    forecast: str
    export: str
    say: Callable[[str], None]


def holds_sums(saved: pd.DataFrame) -> bool:
    """Whether a saved forecast is a file of totals, each of which runs from `start` to `end`."""
    return fold(saved.attrs["columns"]["time_col"]) == "start" and "end" in saved


def id_columns_wanted(saved: pd.DataFrame) -> list[str]:
    """The headers under which an export may have the forecast's ids."""
    ids = saved.attrs["columns"]["id_col"]
    return [*ids, *(part for name in ids for part in name.split(ID_SEPARATOR))]


def match_columns(
    saved: pd.DataFrame, export: pd.DataFrame, export_names: Names, files: Files
) -> tuple[pd.DataFrame, pd.DataFrame, Names]:
    """Both tables with the forecast's id columns and the export's time column, and the names that they now share."""
    saved_ids, time = saved.attrs["columns"]["id_col"], saved.attrs["columns"]["time_col"]
    export_ids = [key for key in export_names.keys if key in export]
    if fold(target := str(export_names.target)) in map(fold, saved_ids):
        raise ValueError(
            f"The values of {files.export} were read from {target!r}, which names the series in {files.forecast}. "
            "Name the column of actuals with --target."
        )
    id_columns = _find_id_columns(export, export_ids, saved_ids)
    ids, renamed = list(id_columns), export.assign(**id_columns)
    merges_forecasts = ids != saved_ids and _count_series(saved, ids) < _count_series(saved, saved_ids)
    merges_actuals = not holds_sums(saved) and _count_series(renamed, ids) < _count_series(export, export_ids)
    if merges_forecasts or merges_actuals:
        raise ValueError(
            f"{files.forecast} {_describe_ids(saved_ids)}, but {files.export} {_describe_ids(export_ids)}. "
            "Give both the same id columns, and name those of the actuals with --id."
        )
    saved, export = saved.rename(columns={time: export_names.time}), renamed
    for name in ids:
        saved[name] = restore_zeros(saved[name], export[name], files.forecast, files.say)
        export[name] = restore_zeros(export[name], saved[name], files.export, files.say)
    _check_time_types(saved[export_names.time], export[export_names.time], files)
    return saved, export, export_names._replace(id=ids or Names().id)


def _find_id_columns(export: pd.DataFrame, export_ids: list[Hashable], saved_ids: list[str]) -> dict[str, pd.Series]:
    """The export's column for each id column of the forecast: by name, or by position if no name matches."""
    headers, found = {fold(name): name for name in export}, {}
    for name in saved_ids:
        parts = [headers.get(fold(part)) for part in ([name] if fold(name) in headers else name.split(ID_SEPARATOR))]
        if all(parts):
            found[name] = join_labels([factorize_text(export[part]) for part in parts], ID_SEPARATOR).expanded()
    if not found and len(export_ids) == len(saved_ids):
        return {name: export[other] for name, other in zip(saved_ids, export_ids, strict=True)}
    return found


def _count_series(table: pd.DataFrame, ids: list) -> int:
    return int(table.groupby(ids, sort=False, dropna=False).ngroups) if ids else 1


def _describe_ids(ids: list) -> str:
    return f"names its series by {quote_some(ids)}" if ids else "has one series with no id"


def _check_time_types(saved: pd.Series, export: pd.Series, files: Files) -> None:
    if (saved.dtype.kind, hasattr(saved.dtype, "tz")) != (export.dtype.kind, hasattr(export.dtype, "tz")):
        raise ValueError(
            f"{files.forecast} has times such as {format_date(saved.iloc[0])}, but {files.export} has "
            f"{format_date(export.iloc[-1])}. Give the same --zone as for the forecast, save both with the same kind, "
            "or name the right column with --time."
        )


def match_export(
    saved: pd.DataFrame, export: pd.DataFrame, names: Names, has_sums: bool, gaps: Gaps, files: Files
) -> tuple[AlignedForecasts, MatchedActuals]:
    """Align the tables of `match_columns`, or say why they have nothing to score."""
    forecasts = align(saved, names)
    if has_sums:
        export = _add_up(saved, export, names, gaps, files)
    else:
        _check_periods(forecasts, export[names.time], files)
    actuals = match_actuals(forecasts, export, gaps)
    if actuals is None or np.isnan(actuals.values + forecasts.numbers("forecast")).all():
        raise ValueError(_why_nothing_is_shared(saved, export, names, files))
    return forecasts, actuals


def _check_periods(forecasts: AlignedForecasts, export_times: pd.Series, files: Files) -> None:
    """A month's forecast must not be scored against the sales of its first day, nor a day's against a month's."""
    steps = np.diff(forecasts.times.utc)[np.diff(forecasts.series) == 0]
    if not len(steps):
        return
    forecast_dates = np.unique(forecasts.times.utc)
    export_dates = np.unique(
        as_times(export_times.drop_duplicates(), export_times.name).as_type(forecasts.times.type).utc
    )
    spacing = np.diff(export_dates)
    overlap = export_dates[(export_dates >= forecast_dates[0]) & (export_dates <= forecast_dates[-1])]
    has_dates_between = len(spacing) > 0 and not np.isin(overlap, forecast_dates).all()
    is_regular = len(spacing) > 1 and spacing.max() < 1.3 * spacing.min()  # A log of rare sales has long gaps too.
    if has_dates_between and 2 * np.median(spacing) <= np.median(np.diff(forecast_dates)):
        raise ValueError(f"The periods of {files.export} are shorter than those of {files.forecast}. {SAME_PERIODS}")
    if is_regular and spacing.min() >= 2 * steps.min():
        raise ValueError(f"The periods of {files.export} are longer than those of {files.forecast}. {SAME_PERIODS}")


def _why_nothing_is_shared(saved: pd.DataFrame, export: pd.DataFrame, names: Names, files: Files) -> str:
    if keys := [key for key in names.keys if key in saved]:
        saved_ids, export_ids = saved[keys].drop_duplicates(), export[keys].drop_duplicates()
        if saved_ids.merge(export_ids).empty:
            return (
                f"The files share no series: {files.forecast} has {list_ids(saved_ids)}, "
                f"and {files.export} has {list_ids(export_ids)}. Check --id."
            )
    first, last = saved[names.time].min(), export[names.time][export[names.target].notna()].max()
    spans = f"{files.forecast} starts on {format_date(first)}, and {files.export} ends on {format_date(last)}"
    if last < first:
        return f"There is nothing to score yet: {spans}. Give a later export, or an earlier forecast."
    return (
        f"No series has both a forecast and an actual for one date: {spans}. Date their periods alike, "
        "with the same --aggregate as for the forecast. If an absent row means zero, add --gaps zero."
    )


def list_ids(ids: pd.DataFrame) -> str:
    """The first few, for a message."""
    return quote_some(map(ID_SEPARATOR.join, ids.head(EXAMPLES).to_numpy(str))) + ", ..." * (len(ids) > EXAMPLES)


def _add_up(saved: pd.DataFrame, export: pd.DataFrame, names: Names, gaps: Gaps, files: Files) -> pd.DataFrame:
    """The export summed as a file of totals was: across series, and from each row's start to its `end`."""
    ids, time, target = [key for key in names.keys if key in saved], names.time, names.target
    values = pd.to_numeric(export[target], errors="coerce")
    if (faulty := export[target].notna() & ~np.isfinite(values)).any():
        cells = quote_some(export[target][faulty].astype(str))
        files.say(f"Left out the sums that include {cells} of {files.export}, not a number.")
    export = export.assign(**{str(target): values.mask(faulty, np.inf)})  # Unlike NaN, inf marks every sum it is in.
    sums = export.groupby([*ids, time], sort=False)[target].sum(min_count=1).dropna().reset_index()
    if len(sums) < export[target].count():
        files.say(f"Added up the series of {files.export}, also any that are new since the forecast.")
    if not saved[time].equals(saved["end"]):  # Sums across series alone keep their history, which MASE needs.
        sums = _add_up_periods(saved, sums, ids, names, gaps, files)
    return sums.replace({target: {np.inf: np.nan}})


def _add_up_periods(
    saved: pd.DataFrame, by_date: pd.DataFrame, ids: list[Hashable], names: Names, gaps: Gaps, files: Files
) -> pd.DataFrame:
    """A row for each saved total, dated by its start. A sum that lacks a period is NaN."""
    time, target = names.time, names.target
    by_date = _split_weeks(by_date, saved, names)
    dates = pd.Index(by_date[time].unique()).sort_values()
    spans = saved[ids].assign(_start=saved[time].astype(dates.dtype), _end=saved["end"].astype(dates.dtype))
    spans = spans.sort_values("_start")
    spans["_has_next"] = spans.duplicated(ids, keep="last") if ids else spans["_start"] < spans["_start"].max()
    rows = pd.merge_asof(by_date.sort_values(time), spans, left_on=time, right_on="_start", by=ids or None)
    inside = rows[time] <= rows["_end"]
    if (rows["_has_next"].eq(True) & ~inside).any():
        raise ValueError(
            f"{files.export} has dates between the sums of the forecast, so its periods are shorter. {SAME_PERIODS}"
        )
    sums = rows[inside].groupby([*ids, "_start"])[target].agg(_sum="sum", _count="count").reset_index()
    spans = spans.merge(sums, how="left", on=[*ids, "_start"])
    periods = dates.searchsorted(spans["_end"], "right") - dates.searchsorted(spans["_start"])
    if gaps == "zero":
        is_complete = (spans["_start"] >= dates[0]) & (spans["_end"] <= dates[-1])
    else:
        is_complete = spans["_start"].isin(dates) & spans["_end"].isin(dates) & (spans["_count"] == periods)
    if not is_complete.any():
        raise ValueError(
            f"There is nothing to score yet: {files.export} lacks a period of every sum in the forecast. Give a later "
            "export of the same periods. If an absent row means zero, add --gaps zero."
        )
    files.say(f"Added up the actuals of each sum, over up to {pluralise(periods[is_complete].max(), 'period')}.")
    return spans[ids].assign(**{str(time): spans["_start"], str(target): spans["_sum"].fillna(0).where(is_complete)})


def _split_weeks(by_date: pd.DataFrame, saved: pd.DataFrame, names: Names) -> pd.DataFrame:
    """If the saved sums start or end within the export's weeks, a row for each day, with its share of the week."""
    if by_date[names.time].dtype.kind != "M":
        return by_date
    dates, bounds = by_date[names.time], pd.concat([saved[names.time], saved["end"]])
    days, bounds = ((each.dt.tz_localize(None) - dates.min().tz_localize(None)).dt.days for each in (dates, bounds))
    width = int(np.gcd.reduce(days.unique()))
    if width not in (7, 14, 28) or not (bounds % width).any():
        return by_date
    shares = by_date.assign(**{str(names.target): by_date[names.target] / width})
    return pd.concat([shares.assign(**{str(names.time): dates + pd.DateOffset(days=day)}) for day in range(width)])


class PartFilled(NamedTuple):
    """An export's last period, which looks as if it was not over yet."""

    date: str
    share: float  # Of its forecast.
    wape_before: float | None  # Of the earlier periods, if they have any volume.


def find_part_filled(forecasts: AlignedForecasts, actuals: MatchedActuals) -> PartFilled | None:
    """If the earlier periods fell short of their forecasts too, as much less is expected of the last."""
    predicted, observed = forecasts.numbers("forecast"), actuals.values
    scored = ~np.isnan(predicted + observed)
    last = scored & (forecasts.times.utc == actuals.rows.times.as_type(forecasts.times.type).utc.max())
    earlier, expected, found = scored & ~last, predicted[last], observed[last]
    if not last.any() or expected.min() < 0 or expected.sum() == 0:
        return None
    usual_share = min(observed[earlier].sum() / total, 1) if (total := predicted[earlier].sum()) > 0 else 1
    limit = FILLED * usual_share
    is_broad = expected[found < limit * expected].sum() > BROAD * expected.sum()
    if not is_broad or found.sum() >= limit * expected.sum():
        return None
    (date,) = forecasts.times.text(np.flatnonzero(last)[:1])
    volume, errors = np.abs(observed[earlier]).sum(), np.abs(predicted - observed)[earlier].sum()
    return PartFilled(date, found.sum() / expected.sum(), 100 * errors / volume if volume else None)
