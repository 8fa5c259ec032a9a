"""`fastes accuracy`: read a saved forecast and a later export, say what they share, and show the scores."""

import warnings
from collections.abc import Hashable, Sequence

import click
import numpy as np
import pandas as pd

import fastes
from fastes.base.arrays import Floats, Mask
from fastes.base.display import pluralise
from fastes.cli import outputs
from fastes.cli.inputs import Source, read_saved_forecast
from fastes.cli.options import split_names
from fastes.cli.process import plain_warnings, say
from fastes.data.rows import parse_names
from fastes.evaluation import exports
from fastes.evaluation.accuracy import LAG, Evaluation
from fastes.evaluation.aligned import AlignedForecasts, MatchedActuals
from fastes.evaluation.training_data import history_in_actuals, naive_in_actuals
from fastes.files.cells import fold
from fastes.files.planner import MODEL_COLUMN, NAIVE_COLUMN
from fastes.results.review.findings import figure

MINOR = ["method", "me", "mse", "mpe", "smape", "rmsse", "acf1", "theil_u"]  # More than fit across a terminal.


def accuracy(
    source: Source,
    forecast: str,
    output: str | None = None,
    by: tuple[str, ...] = (),
    overall: bool = False,
    period: int | None = None,
) -> None:
    groups = split_names(by)
    if groups and overall:
        raise click.UsageError("Give either --by or --overall, not both.")
    outputs.check([forecast, source.file], [output], None)
    files = exports.Files(forecast, source.file, say)
    saved = read_saved_forecast(forecast, source, sums=True, benchmarks=True)
    has_sums = exports.holds_sums(saved)
    forecasts, actuals = _read_actuals(source, saved, has_sums, groups, files)
    _mention_coverage(forecasts, actuals, files)
    _mention_part_filled(forecasts, actuals, files)

    history = history_in_actuals(forecasts, actuals, period)
    evaluation = Evaluation(forecasts, actuals, ["forecast"], train=history, period=period)
    headers = {fold(name): name for name in (LAG, *actuals.table, *forecasts.table)}
    columns: list[Hashable] = list(dict.fromkeys(headers.get(fold(name), name) for name in groups))
    grouping, benchmarks = columns if groups or overall else None, _find_benchmarks(forecasts, actuals)
    with plain_warnings():  # A measure that is undefined for a series does not make that series a failure.
        scores = evaluation.scores(grouping)
    with warnings.catch_warnings(action="ignore", category=fastes.SeriesWarning):
        _mention_overall((scores if overall else evaluation.scores([])).iloc[0], has_sums)
    _mention_benchmarks(evaluation, benchmarks)
    scores = _side_by_side(
        scores, {name: evaluation.volume_scores(grouping, each) for name, each in benchmarks.items()}
    )
    scores = scores[scores["mae"].notna()]
    outputs.save(scores, output)
    if output is None:
        outputs.show(_main_measures(scores) if outputs.is_terminal() else scores)


def _read_actuals(
    source: Source, saved: pd.DataFrame, has_sums: bool, groups: Sequence[str], files: exports.Files
) -> tuple[AlignedForecasts, MatchedActuals]:
    export, columns = source.load([*exports.id_columns_wanted(saved), *groups])
    saved, export, names = exports.match_columns(saved, export, parse_names(columns), files)
    # A forecast with holidays or events dates each week by its first day, and --aggregate alone by its last.
    forecast_dates, export_dates = saved[names.time], export[names.time]
    if has_sums:  # Only the first is sure to start with a week. A month may start on the last day of one.
        forecast_dates = forecast_dates.sort_values()[:1]
    if not forecast_dates.isin(export_dates).any() and export_dates.max() >= forecast_dates.min():
        export = source.dated_by_start(export, str(names.time))
    return exports.match_export(saved, export, names, has_sums, source.gaps, files)


def _find_benchmarks(forecasts: AlignedForecasts, actuals: MatchedActuals) -> dict[str, Floats]:
    """The model's forecast and the naive one, where the files tell them, for the rows of the plan that are scored."""
    has_model, has_naive = (name in forecasts.table for name in (MODEL_COLUMN, NAIVE_COLUMN))
    found = {"model": forecasts.numbers(MODEL_COLUMN)} if has_model else {}
    found["naive"] = forecasts.numbers(NAIVE_COLUMN) if has_naive else naive_in_actuals(forecasts, actuals)
    is_scored = ~np.isnan(forecasts.numbers("forecast") + actuals.values)
    found = {name: np.where(is_scored, each, np.nan) for name, each in found.items()}
    return {name: each for name, each in found.items() if not np.isnan(each).all()}


def _side_by_side(scores: pd.DataFrame, benchmarks: dict[str, dict[str, Floats]]) -> pd.DataFrame:
    """The labels; the WAPE and bias of the plan, then of each benchmark; then the plan's other measures."""
    others = {f"{measure}-{name}": each for name, found in benchmarks.items() for measure, each in found.items()}
    first = [*scores.columns[: list(scores).index("method")], "wape", "bias", *others]
    return scores.assign(**others)[[*first, *(name for name in scores if name not in first)]]


def _mention_coverage(forecasts: AlignedForecasts, actuals: MatchedActuals, files: exports.Files) -> None:
    """Say what was scored, and which rows and series were left out."""

    def any_in_series(rows: Mask) -> Mask:
        return np.bincount(forecasts.series, rows) > 0

    has_forecast, ticks = ~np.isnan(forecasts.numbers("forecast")), forecasts.times.utc
    is_scored = has_forecast & ~np.isnan(actuals.values)
    scored_rows, scored_series = np.flatnonzero(is_scored), any_in_series(is_scored)
    first, last = forecasts.times.text(scored_rows[[ticks[scored_rows].argmin(), ticks[scored_rows].argmax()]])
    span = f"for {first}" if first == last else f"from {first} to {last}"
    say(f"Scored {pluralise(len(scored_rows), 'forecast')} of {pluralise(scored_series.sum(), 'series')}, {span}.")

    is_left_out, is_later = ~is_scored & scored_series[forecasts.series], ticks > ticks[scored_rows].max()
    advice = " If an absent row means zero, add --gaps zero." if actuals.gaps is None else ""
    if later := int(np.sum(is_left_out & is_later)):
        say(f"Left out {pluralise(later, 'forecast')} for later dates, which have no actuals yet.")
    if absent := int(np.sum(is_left_out & ~is_later & has_forecast)):
        say(f"Left out {pluralise(absent, 'forecast')} for dates that a series lacks in {files.export}.{advice}")

    ids, export_ids, forecast_series = forecasts.ids, actuals.rows.ids, any_in_series(has_forecast)
    if ids is None or export_ids is None:
        return
    is_readable = np.append(actuals.rows.failures.ok, True)[actuals.series]  # The others have had their warning.
    if (zero := scored_series & ~any_in_series(actuals.places >= 0)).any():
        say(f"Took the actuals of {_name_series(ids[zero])} as zero, as {files.export} has no rows for these dates.")
    if (unknown := forecast_series & ~scored_series & is_readable).any():
        say(f"Left out {_name_series(ids[unknown])} with no actuals for the dates forecast.{advice}")
    if (new := ~np.isin(np.arange(len(export_ids)), actuals.series[forecast_series])).any():
        say(f"Left out {_name_series(export_ids[new])} with no forecast in {files.forecast}.")


def _name_series(ids: pd.DataFrame) -> str:
    return f"{pluralise(len(ids), 'series')} ({exports.list_ids(ids)})"


def _mention_part_filled(forecasts: AlignedForecasts, actuals: MatchedActuals, files: exports.Files) -> None:
    """Such a period is scored all the same, as sales may really have fallen."""
    if last := exports.find_part_filled(forecasts, actuals):
        say(
            f"The actuals for {last.date} are only {last.share:.0%} of the forecast. If {files.export} was exported "
            "before that period was over, remove it there, as it counts in the scores."
        )
        if last.wape_before is not None:
            say(f"Without it, WAPE is {last.wape_before:.1f}%.")


def _mention_overall(scores: pd.Series, has_sums: bool) -> None:
    if not np.isnan(scores["wape"]):
        bias = round(scores["bias"], 1) + 0.0  # Never -0.0.
        side = "too high" if bias > 0 else "too low" if bias < 0 else "right"
        scaled = f" The mean MASE is {scores['mase']:.2f}." if pd.notna(scores.get("mase")) else ""
        say(f"In all, WAPE is {scores['wape']:.1f}% and bias {bias:+.1f}%: the total was {side}.{scaled}")
    if "mase" not in scores and not has_sums:
        say("MASE needs over a season of history before the forecast, and --gaps if many rows are absent.")


def _mention_benchmarks(evaluation: Evaluation, benchmarks: dict[str, Floats]) -> None:
    def overall(predictions: Floats, rows: Mask) -> tuple[float, float]:
        scores = evaluation.volume_scores([], np.where(rows, predictions, np.nan))
        return round(scores["wape"][0], 1), round(scores["bias"][0], 1) + 0.0

    plan = evaluation.forecasts.numbers("forecast")
    scored = np.sum(~np.isnan(plan + evaluation.actuals.values))
    for name, predictions in benchmarks.items():
        shared = ~np.isnan(predictions)
        wape, bias = overall(predictions, shared)
        if not np.isnan(wape):
            part = (
                f" It covers {shared.sum():,} of the {scored:,}, where the plan's WAPE is {overall(plan, shared)[0]}%."
            )
            say(f"The {name} forecast has WAPE {wape}% and bias {bias:+}%.{part if shared.sum() < scored else ''}")
    if (model := benchmarks.get("model")) is None:
        return
    if not (edited := ~np.isnan(model) & ~np.isclose(plan, model, rtol=1e-9, atol=0)).any():
        say("None of these forecasts was overtyped.")
        return
    after, before = (np.abs(each - evaluation.actuals.values)[edited].sum() for each in (plan, model))
    verdict = "helped" if after < before else "did harm" if after > before else "made no difference"
    errors = f"the absolute error there is {figure(after)}, against the model's {figure(before)}"
    say(f"Overtyping {pluralise(edited.sum(), 'forecast')} {verdict}: {errors}.")


def _main_measures(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[[name for name in scores if name not in MINOR and not name.startswith("msis-")]]
