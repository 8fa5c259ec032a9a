"""`fastes accuracy`: score a saved forecast against a later export."""

import warnings
from typing import Any

import click
import numpy as np
import pandas as pd

import fastes
from fastes.api.scores.lineup import Lineup, actuals_of, line_up
from fastes.base.arrays import ranges
from fastes.base.display import without_midnight
from fastes.cli import outputs
from fastes.cli.actual_sums import actual_sums
from fastes.cli.coverage import any_in_series, mention_coverage, mention_part_filled, some_ids
from fastes.cli.drivers import JOINT
from fastes.cli.inputs import Source, saved_forecast
from fastes.cli.process import plain_warnings, say
from fastes.cli.values import listed
from fastes.data.panel import DataOptions, names_of
from fastes.data.rows import Names
from fastes.data.times import as_times
from fastes.files.cells import fold, joined, some, texts

MINOR = ["method", "me", "mse", "mpe", "smape", "rmsse", "acf1", "theil_u"]  # More than fit across a terminal.


def accuracy(
    source: Source,
    forecast: str,
    output: str | None = None,
    by: tuple[str, ...] = (),
    overall: bool = False,
    period: int | None = None,
) -> None:
    groups = listed(by)
    if groups and overall:
        raise click.UsageError("Give either --by or --overall, not both.")
    outputs.check([forecast, source.file], [output], None)
    saved = saved_forecast(forecast, source, sums=True)
    ids = saved.attrs["columns"]["id_col"]
    has_sums = fold(saved.attrs["columns"]["time_col"]) == "start" and "end" in saved
    data, columns = source.load([*ids, *(part for name in ids for part in name.split(JOINT)), *groups])
    saved, data, columns = _under_the_same_names(saved, data, columns, forecast, source.file, has_sums)
    names = names_of(columns)
    data = _dated_alike(saved, data, names, source, forecast)
    if has_sums:
        data = actual_sums(saved, data, names, source)
    else:
        _check_steps(line_up(saved, names), data, forecast, source.file)
    saved, data = _scorable(saved, data, names, source, forecast)

    own = {fold(name): name for name in ("lag", *data, *saved)}
    chosen = [own.get(fold(name), name) for name in groups] if groups or overall else None
    settings: dict[str, Any] = {"methods": ["forecast"], "period": period, **columns}
    with plain_warnings():  # A measure that is undefined for a series does not make that series a failure.
        scores = fastes.accuracy(saved, data, by=chosen, **settings)
    with warnings.catch_warnings(action="ignore", category=fastes.SeriesWarning):
        _sum_up((scores if overall else fastes.accuracy(saved, data, overall=True, **settings)).iloc[0], has_sums)
    scores = scores[scores["mae"].notna()]
    outputs.save(scores, output)
    if output is None:
        outputs.show(_for_reading(scores) if outputs.is_terminal() else scores)


def _under_the_same_names(
    saved: pd.DataFrame, data: pd.DataFrame, columns: DataOptions, forecast: str, actuals: str, has_sums: bool
) -> tuple[pd.DataFrame, pd.DataFrame, DataOptions]:
    """Both tables with the forecast's id columns and the data's time column."""
    ids, time = saved.attrs["columns"]["id_col"], saved.attrs["columns"]["time_col"]
    theirs: Any = columns.get("id_col", [])
    if fold(target := str(columns["target_col"])) in map(fold, ids):
        raise ValueError(
            f"The values of {actuals} were read from {target!r}, which names the series in {forecast}. "
            "Name the column of actuals with --target."
        )
    own = {fold(name): name for name in data}
    cells = {}
    for name in ids:
        parts = [own.get(fold(part)) for part in ([name] if fold(name) in own else name.split(JOINT))]
        if all(parts):
            cells[name] = joined([texts(data[part]) for part in parts], JOINT).expanded()
    if not cells and len(theirs) == len(ids):  # The export has other headers.
        cells = {name: data[other] for name, other in zip(ids, theirs, strict=True)}

    merges_forecasts = _count(saved, list(cells)) < _count(saved, ids)
    merges_actuals = _count(data.assign(**cells), list(cells)) < _count(data, theirs)
    if merges_forecasts or (merges_actuals and not has_sums):
        raise ValueError(
            f"{forecast} {_told_apart(ids)}, but {actuals} {_told_apart(theirs)}. Give both the same id columns, "
            "and name those of the actuals with --id."
        )
    saved, data = saved.rename(columns={time: columns["time_col"]}), data.assign(**cells)
    for name in cells:
        saved[name] = _with_zeros(saved[name], data[name], forecast)
        data[name] = _with_zeros(data[name], saved[name], actuals)
    columns = DataOptions(time_col=columns["time_col"], target_col=columns["target_col"], gaps=columns["gaps"])
    return saved, data, columns | (DataOptions(id_col=list(cells)) if cells else DataOptions())


def _count(table: pd.DataFrame, ids: list[str]) -> int:
    return int(table.groupby(ids, sort=False, dropna=False).ngroups) if ids else 1


def _told_apart(ids: list[str]) -> str:
    return f"names its series by {some(ids)}" if ids else "has one series with no id"


def _with_zeros(ids: pd.Series, others: pd.Series, path: str) -> pd.Series:
    """A spreadsheet saves 007 as 7. It has done so if these ids have no leading zero at all, and the others have."""
    own, theirs = pd.Series(ids.unique(), dtype=str), pd.Series(others.unique(), dtype=str)
    padded = theirs[theirs.str.fullmatch(r"0\d+")]
    if padded.empty or own.str.fullmatch(r"0\d+").any():
        return ids
    bare = padded.str.replace(r"^0+(?=\d)", "", regex=True)
    usable = bare.isin(own) & ~bare.isin(theirs) & ~bare.duplicated(keep=False)
    if not usable.any():
        return ids
    bare, padded = bare[usable], padded[usable]
    say(f"Took ids such as {some(bare[:1])} in {path} for {some(padded[:1])}, as they have lost their zeros.")
    return ids.map(dict(zip(bare, padded, strict=True))).fillna(ids)


def _dated_alike(saved: pd.DataFrame, data: pd.DataFrame, names: Names, source: Source, path: str) -> pd.DataFrame:
    ours, theirs = saved[names.time], data[names.time]
    if (ours.dtype.kind, hasattr(ours.dtype, "tz")) != (theirs.dtype.kind, hasattr(theirs.dtype, "tz")):
        raise ValueError(
            f"{path} has times such as {without_midnight(ours.iloc[0])}, but {source.file} has "
            f"{without_midnight(theirs.iloc[-1])}. Save both with the same kind, or name the right column with --time."
        )
    if not ours.isin(theirs).any() and theirs.max() >= ours.min():  # With holidays, weeks were dated otherwise.
        return source.dated_by_start(data, str(names.time))
    return data


def _scorable(
    saved: pd.DataFrame, data: pd.DataFrame, names: Names, source: Source, path: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The forecasts of the series that can be scored, and the data without the series that failed."""
    lineup = line_up(saved, names)
    actuals = actuals_of(lineup, data, source.gaps)
    if actuals is None or not (scored := ~np.isnan(actuals.values + lineup.numbers("forecast"))).any():
        raise ValueError(_why_nothing_is_shared(saved, data, names, path, source.file))
    mention_coverage(lineup, actuals, scored, path, source)
    mention_part_filled(lineup, actuals, scored, source.file)
    rows = actuals.rows
    assert rows is not None
    usable = rows.source_rows(ranges(rows.starts, (rows.ends - rows.starts) * rows.failures.ok))
    kept = lineup.source[any_in_series(lineup, scored)[lineup.series]]
    return saved.take(kept), data if rows.failures.ok.all() else data.take(usable)


def _check_steps(lineup: Lineup, data: pd.DataFrame, forecast: str, actuals: str) -> None:
    """A month's forecast must not be scored against the sales of its first day, nor a day's against a month's."""
    saved, time = lineup.table, lineup.names.time
    steps = np.diff(lineup.times.utc)[np.diff(lineup.series) == 0]
    if not len(steps):
        return
    dates = data[time].drop_duplicates()
    between = ~dates.isin(saved[time]) & dates.between(saved[time].min(), saved[time].max())
    spacing = np.diff(np.unique(as_times(dates, time).as_type(lineup.times.type).utc))
    usual = np.median(np.diff(np.unique(lineup.times.utc)))
    is_finer = len(spacing) and between.any() and 2 * np.median(spacing) <= usual
    is_coarser = len(spacing) > 1 and 2 * steps.min() <= spacing.min() and spacing.max() < 1.3 * spacing.min()
    if is_finer or is_coarser:
        raise ValueError(
            f"The periods of {actuals} are {'shorter' if is_finer else 'longer'} than those of {forecast}. "
            "Give an export of the same periods, or the same --aggregate as for the forecast, such as month."
        )


def _why_nothing_is_shared(saved: pd.DataFrame, data: pd.DataFrame, names: Names, forecast: str, actuals: str) -> str:
    keys = [key for key in names.keys if key in saved]
    if keys and saved[keys].drop_duplicates().merge(data[keys].drop_duplicates()).empty:
        ours, theirs = (some_ids(table[keys].drop_duplicates()) for table in (saved, data))
        return f"The files share no series: {forecast} has {ours}, and {actuals} has {theirs}. Check --id."
    first, last = saved[names.time].min(), data[names.time][data[names.target].notna()].max()
    spans = f"{forecast} starts on {without_midnight(first)}, and {actuals} ends on {without_midnight(last)}"
    if last < first:
        return f"There is nothing to score yet: {spans}. Give a later export, or an earlier forecast."
    return (
        f"No series has both a forecast and an actual for one date: {spans}. Date their periods alike, "
        "with the same --aggregate as for the forecast. If an absent row means zero, add --gaps zero."
    )


def _sum_up(scores: pd.Series, has_sums: bool) -> None:
    if not np.isnan(scores["wape"]):
        bias = round(scores["bias"], 1) + 0.0  # Never -0.0.
        side = "too high" if bias > 0 else "too low" if bias < 0 else "right"
        scaled = f" The mean MASE is {scores['mase']:.2f}." if pd.notna(scores.get("mase")) else ""
        say(f"In all, WAPE is {scores['wape']:.1f}% and bias {bias:+.1f}%: the total was {side}.{scaled}")
    if "mase" not in scores and not has_sums:
        say("MASE needs over a season of history before the forecast, and --gaps if many rows are absent.")


def _for_reading(scores: pd.DataFrame) -> pd.DataFrame:
    labels = list(scores.columns[: list(scores).index("method")])
    rest = [name for name in scores if name not in (*labels, *MINOR, "wape", "bias") and not name.startswith("msis-")]
    return scores[[*labels, "wape", "bias", *rest]]
