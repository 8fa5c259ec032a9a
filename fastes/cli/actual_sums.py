"""Add an export's rows up as a saved file of totals did: across series, and from each row's `start` to its `end`."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from fastes.base.display import counted
from fastes.cli.inputs import Source
from fastes.cli.process import say
from fastes.data.rows import Names
from fastes.files.cells import some


def actual_sums(saved: pd.DataFrame, data: pd.DataFrame, names: Names, source: Source) -> pd.DataFrame:
    """The ids of `saved`, the first date of each sum, and its value. `saved` has its `start` in the time column."""
    ids, time, target = [key for key in names.keys if key in saved], names.time, names.target
    values = pd.to_numeric(data[target], errors="coerce")
    if (faulty := data[target].notna() & ~np.isfinite(values)).any():
        say(f"Left out the sums that include {some(data[target][faulty].astype(str))} of {source.file}, not a number.")
    data = data.assign(**{str(target): values.mask(faulty, np.inf)})  # Unlike NaN, it marks every sum that it is in.
    by_date = data.groupby([*ids, time], sort=False)[target].sum(min_count=1).dropna().reset_index()
    if len(by_date) < data[target].count():
        say(f"Added up the series of {source.file}, also any that are new since the forecast.")
    # Sums across series alone keep their history, which MASE needs.
    sums = by_date if saved[time].equals(saved["end"]) else _over_spans(saved, by_date, ids, names, source)
    return sums.replace({target: {np.inf: np.nan}})


def _over_spans(
    saved: pd.DataFrame, by_date: pd.DataFrame, ids: list[Hashable], names: Names, source: Source
) -> pd.DataFrame:
    """NaN for a sum that lacks a period."""
    time, target = names.time, names.target
    dates = pd.Index(by_date[time].unique()).sort_values()
    spans = saved[ids].assign(_start=saved[time].astype(dates.dtype), _end=saved["end"].astype(dates.dtype))
    spans = spans.sort_values("_start")
    spans["_has_next"] = spans.duplicated(ids, keep="last") if ids else spans["_start"] < spans["_start"].max()
    rows = pd.merge_asof(by_date.sort_values(time), spans, left_on=time, right_on="_start", by=ids or None)
    inside = rows[time] <= rows["_end"]
    if (rows["_has_next"].eq(True) & ~inside).any():
        raise ValueError(
            f"{source.file} has dates between the sums of the forecast, so its periods are shorter. "
            "Give an export of the same periods, or the same --aggregate as for the forecast, such as month."
        )
    sums = rows[inside].groupby([*ids, "_start"])[target].agg(_sum="sum", _count="count").reset_index()
    spans = spans.merge(sums, how="left", on=[*ids, "_start"])
    periods = dates.searchsorted(spans["_end"], "right") - dates.searchsorted(spans["_start"])
    if source.gaps == "zero":
        is_whole = (spans["_start"] >= dates[0]) & (spans["_end"] <= dates[-1])
    else:
        is_whole = spans["_start"].isin(dates) & spans["_end"].isin(dates) & (spans["_count"] == periods)
    if not is_whole.any():
        raise ValueError(
            f"There is nothing to score yet: {source.file} lacks a period of every sum in the forecast. Give a later "
            "export of the same periods. If an absent row means zero, add --gaps zero."
        )
    say(f"Added up the actuals of each sum, over up to {counted(periods[is_whole].max(), 'period')}.")
    return spans[ids].assign(**{str(time): spans["_start"], str(target): spans["_sum"].fillna(0).where(is_whole)})
