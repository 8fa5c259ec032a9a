"""`fastes forecast`: check the destinations, read, forecast, and hand over what was asked for."""

from typing import Any

import click
import pandas as pd

import fastes
from fastes.base.display import counted
from fastes.cli import outputs
from fastes.cli.drivers import check_effects, load, unlisted
from fastes.cli.inputs import Source, saved_forecast, saved_sets
from fastes.cli.process import plain_warnings, say

DOUBTS = ("fallback", "needed a fallback"), ("doubtful", "got a doubtful forecast")


def forecast(
    source: Source,
    output: str | None = None,
    layout: str = "long",
    report: str | None = None,
    exceptions: str | None = None,
    previous: str | None = None,
    plot: str | None = None,
    summary: str | None = None,
    params: str | None = None,
    effects: str | None = None,
    total: dict[str, Any] | None = None,
    **settings: Any,
) -> None:
    """`settings` go to the API, except for `by`."""
    if layout == "planner":
        _check_planner(output, gives_sums=total is not None or "by" in settings)
    reports = [path for path in (output if layout == "planner" else None, report) if path is not None]
    if previous is not None and not reports and exceptions is None:
        raise click.UsageError("--previous needs --exceptions, --report or --layout planner, which list the changes.")
    if effects is not None:
        check_effects(settings)
    reads = [source.file, params, previous, settings.get("events"), settings.get("future")]
    outputs.check(reads, [output, summary, effects, exceptions], plot, report)

    earlier = None if previous is None else saved_forecast(previous, source)
    data, columns, settings = load(source, settings, forecasts=True, describe=bool(reports))
    if params is not None:
        settings["params"] = saved_sets(params, columns)
    by = settings.pop("by", None)
    result = fastes.forecast(data, **unlisted(settings, "method"), **columns)
    _mention_doubts(result.summary, source.gaps)

    with plain_warnings():  # What a sum or a comparison leaves out is no further failure.
        table = _table(result, total, by)
        if exceptions is not None:  # First, since it is where a wrong --previous shows.
            outputs.save(result.exceptions(earlier), exceptions)
        for path in reports:
            outputs.save_report(result, path, earlier)
    if layout == "long":
        outputs.save(table, output)
    outputs.save(result.summary, summary)
    if effects is not None:
        outputs.save(result.effects, effects)
    if plot is not None:
        outputs.save_picture(result.plot(), plot)
    if output is None and "-" not in (summary, effects, exceptions):
        outputs.show(table)


def _check_planner(output: str | None, gives_sums: bool) -> None:
    if not (output or "").lower().endswith(".xlsx"):
        raise click.UsageError("--layout planner is a workbook. Name it with -o, as in -o plan.xlsx.")
    if gives_sums:
        raise click.UsageError(
            "--total and --by make -o a table of sums, which --layout planner is not. Leave them out, or save the "
            "workbook beside the sums with --report plan.xlsx."
        )


def _table(result: "fastes.Forecast", total: dict[str, Any] | None, by: list[list[str]] | None) -> pd.DataFrame:
    """Sums across series are period by period, unless --total gives other spans."""
    if by is None:
        return result.table if total is None else result.total(**total)
    spans: dict[str, Any] = {"every": 1} if total is None else total
    return result.total(**spans, by=[name for names in by for name in names])


def _mention_doubts(summary: pd.DataFrame, gaps: str | None) -> None:
    for status, what in DOUBTS:
        if len(reasons := summary["reason"][summary["status"] == status]):
            say(f"{counted(len(reasons), 'series')} {what} (see --summary): {reasons.mode().iloc[0]}")
    if "notes" in summary and len(notes := summary["notes"][summary["notes"].fillna("") != ""]):
        say(f"{counted(len(notes), 'series')} got a note on the effects (see --summary): {notes.mode().iloc[0]}")
    mention_absent(summary["absent"].sum(), gaps)


def mention_absent(absent: int, gaps: str | None) -> None:
    if gaps is None and absent:
        say(f"Took {counted(absent, 'absent row')} as unknown. If an absent row means zero, add --gaps zero.")
