"""Write the page: the template, the style, the scripts and the data, all in one file.

The data holds as many sums and series as fit, in order of importance, and the page says what it leaves out.
"""

import base64
import hashlib
import re
import warnings
from collections.abc import Hashable
from importlib import resources
from typing import Any, NamedTuple

import jinja2
import numpy as np

from fastes.base.arguments import FilePath
from fastes.base.arrays import Floats, Ints, ranges, segment_ids
from fastes.base.display import pluralise
from fastes.data.failures import SeriesWarning
from fastes.files.atomic import atomic_file
from fastes.report.aggregation_levels import MOST_LEVELS, page_levels
from fastes.report.briefing import Briefing
from fastes.report.page.chart_entries import (
    MOST_EFFECTS,
    MOST_EXCEPTIONS,
    MOST_STEPS,
    Effects,
    Entries,
    Exceptions,
    LabelColumns,
)
from fastes.report.page.encoding import LONGEST_SENTENCE, as_json, shorten
from fastes.report.page.figures import Level, Past
from fastes.results.forecast_tables import ForecastTables
from fastes.results.postprocessing import QUANTILE_COLUMN, RequestedQuantiles

MOST_BYTES = 9_500_000
MARGIN = 200_000  # For the template, the notes and the names of columns.
SCRIPTS = (
    "report", "formats", "navigation", "elements", "cards", "frame", "charts", "tables", "exceptions", "effects",
    "search", "page",
)  # fmt: skip
IMPORT_OR_EXPORT = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)

MOST_ENTRIES, MOST_LABELS = 6000, 30
MOST_INTERVALS, MOST_QUANTILES = 3, 5
UNNAMED = "y", "value"  # Names for the column of values that say nothing of them.
LEAST_HISTORY = 160  # Steps in a chart.
HISTORY_VALUES = 500_000  # Shared out among the charts, if that gives each more.


def write_page(briefing: Briefing, path: FilePath) -> None:
    """Save a forecast as a page to browse. A file has nowhere to import from, so its modules are joined into one."""
    script = IMPORT_OR_EXPORT.sub("", "\n".join(_read_asset(f"{name}.js") for name in SCRIPTS))
    style = _read_asset("page.css")
    contents = _build_contents(briefing, room=MOST_BYTES - MARGIN - len((script + style).encode()))

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(_read_asset("page.html")).render(
        title=shorten(briefing.title or f"Forecast of {pluralise(len(briefing.result.panel), 'series')}"),
        contents=contents,
        script=script,
        style=style,
        digest=_digest(script),
    )
    with atomic_file(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _read_asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


def _digest(script: str) -> str:
    """A script's hash, by which the page's Content-Security-Policy allows it to run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


class Contents(NamedTuple):
    data: str  # JSON.
    left_out: str  # A sentence, if some series or sums had no room.
    notes: list[str]


def _build_contents(briefing: Briefing, room: int) -> Contents:
    """The page's data and notes. `room` is the number of bytes that the entries may take."""
    result, target = briefing.result, briefing.result.panel.names.target
    exceptions, effects = (
        Exceptions(result, briefing.exceptions),
        Effects(result) if "baseline" in result.table else None,
    )
    groupings, past = page_levels(result), Past.of(result.panel, result.horizon)
    references = {"Last plan": briefing.last_plan.means} if briefing.last_plan else {}
    references[past.name] = past.values(result.panel, result.horizon)
    labels = _label_columns(result, groupings)
    with warnings.catch_warnings(action="ignore", category=SeriesWarning):  # The page counts failed and ended series.
        series = Level.of_all_series(result, _forecast_columns(result), list(references.values()))
        levels, omissions = _build_levels(result, series, groupings, labels)
    history = _history_length(levels, result.horizon, past)
    entries = Entries(levels, labels, exceptions, effects, history)

    order = order_by_importance([level.sizes() for level in levels], exceptions.largest_impacts())
    unplaced = exceptions.encode_unplaced(entries.words)
    texts, words, axes = _encode_entries(entries, order[:MOST_ENTRIES], room)
    held = np.bincount([depth for depth, _ in order[: len(texts)]], minlength=len(levels))
    about = {
        "target": None if target in UNNAMED else shorten(target),
        "source": briefing.source and shorten(briefing.source),
        "unit": briefing.unit and shorten(briefing.unit),
        "dated": result.panel.calendar.has_dates,
        "horizon": result.horizon,
        "step": past.step,
        "comparisons": list(references),
        "hasPlan": briefing.last_plan is not None,
        "vanishedCount": len(briefing.last_plan.vanished.series) if briefing.last_plan else 0,
        "drivers": [shorten(name) for name in series.explanation.drivers],
        "exceptionCount": len(exceptions.series),
        "unplaced": unplaced,
        "labels": [shorten(name) for name in labels.names],
        "description": labels.find_description(result.id_columns),
        "columns": [_describe_column(name) for name in levels[-1].steps],
        "levels": [
            {
                "by": [labels.names.index(name) for name in level.by if name in labels.names],
                "settled": constant,
                "count": len(level),
            }
            for level, constant in zip(levels, entries.constant_columns, strict=True)
        ],
    }
    lists = {"entries": texts, "words": words, "axes": axes}
    data = ",".join([f'"about":{as_json(about)}', *(f'"{name}":[{",".join(items)}]' for name, items in lists.items())])
    notes = [*omissions, *_notes(result, history, exceptions, effects)]
    return Contents(f"{{{data}}}", _describe_left_out(levels, held.tolist()), notes)


def _label_columns(result: ForecastTables, groupings: list[list[Hashable]]) -> LabelColumns:
    """The id and group columns. If there are too many, those of the ids and the levels come first."""
    table = result.panel.labels
    wanted = dict.fromkeys([*result.id_columns, *(name for by in groupings for name in by), *table])
    return LabelColumns(table[list(wanted)[:MOST_LABELS]])


def _forecast_columns(result: ForecastTables) -> list[str]:
    """The forecast, its intervals from the narrowest, and its quantiles."""
    coverages = sorted(result.levels)[-MOST_INTERVALS:]
    matches = [QUANTILE_COLUMN.fullmatch(str(name)) for name in result.table]
    quantiles = [each[0] for each in matches if each and (each["method"], each["side"]) == ("forecast", "q")]
    names = [*RequestedQuantiles(coverages, []).names("forecast"), *quantiles[:MOST_QUANTILES]]
    return [name for name in names if result.table[name].notna().any()]


def _describe_column(column: str) -> dict[str, Any]:
    match = QUANTILE_COLUMN.fullmatch(column)
    return {"kind": match["side"], "percent": float(match["percent"])} if match else {"kind": column}


def _build_levels(
    result: ForecastTables, series: Level, groupings: list[list[Hashable]], labels: LabelColumns
) -> tuple[list[Level], list[str]]:
    """The levels of sums, then that of the series; and notes on sums that cannot be made, as across calendars."""
    levels, omissions = [], []
    for by in groupings[:MOST_LEVELS]:
        if set(by) <= set(labels.names):
            try:
                levels.append(series.summed(result, by))
            except ValueError as error:
                omissions.append(f"Some sums are left out. {shorten(error.args[0], LONGEST_SENTENCE)}")
    if len(levels) + len(omissions) < len(groupings):
        omissions.append(f"The page has {len(levels)} of the {len(groupings):,} levels of sums.")
    return [*levels, series], list(dict.fromkeys(omissions))


def _history_length(levels: list[Level], horizon: int, past: Past) -> int:
    shared = HISTORY_VALUES // sum(map(len, levels))
    return min(max(LEAST_HISTORY, 3 * horizon, past.lag, shared), MOST_STEPS)


def order_by_importance(sizes: list[Floats], impacts: Floats) -> list[tuple[int, int]]:
    """Every entry as a pair of a level and a member, in the order in which they get room on the page.

    `sizes` has an array for each level, the series' last. `impacts` is that of each series' largest exception, or -inf.
    The largest series, those with the largest exceptions and the sums take turns. Among the sums each level takes
    turns, so that the small levels are soon complete.
    """
    *sums, series = sizes
    turns = [_ranks(-np.concatenate([_ranks(each) for each in sums]))] if sums else []
    turns.append(np.minimum(_ranks(series), np.where(impacts > -np.inf, _ranks(impacts), len(series))))
    counts = np.array([len(each) for each in sizes])
    order = np.argsort(np.concatenate(turns), kind="stable")
    return list(zip(segment_ids(counts)[order].tolist(), ranges(0, counts)[order].tolist(), strict=True))


def _ranks(values: Floats | Ints) -> Ints:
    """0 for the largest."""
    return np.argsort(np.argsort(-values, kind="stable"))


def _encode_entries(
    entries: Entries, order: list[tuple[int, int]], room: int
) -> tuple[list[str], list[str], list[str]]:
    """The entries up to the first that does not fit, and the words and axes that they use."""
    texts, size, words, axes = [], 0, 0, 0
    for depth, member in order:
        text = as_json(entries.make(depth, member))
        size += len(text) + 1
        if size + entries.words.size + entries.axes.size > room:
            break
        texts.append(text)
        words, axes = len(entries.words.items), len(entries.axes.items)
    return texts, entries.words.items[:words], entries.axes.items[:axes]


def _describe_left_out(levels: list[Level], held: list[int]) -> str:
    series, sums = len(levels[-1]), sum(map(len, levels[:-1]))
    sentences = []
    if held[-1] < series:
        sentences.append(
            f"This page holds {held[-1]:,} of the {series:,} series: the largest, and those with the largest "
            f"exceptions. It leaves out {series - held[-1]:,}."
        )
    if (held_sums := sum(held[:-1])) < sums:
        sentences.append(f"It holds {held_sums:,} of the {sums:,} sums, the largest of each level.")
    if sentences and sums:
        sentences.append("Every total covers all of its series, held or not.")
    return " ".join(sentences)


def _notes(result: ForecastTables, history: int, exceptions: Exceptions, effects: Effects | None) -> list[str]:
    panel, failed = result.panel, int((~result.panel.failures.ok).sum())
    cases = [
        (failed, f"{pluralise(failed, 'series')} failed. A failed series has no forecast, and is in no sum."),
        (
            panel.lengths.max() > history,
            f"A chart holds the last {history:,} steps, or more to show an exception.",
        ),
        (result.horizon > MOST_STEPS, f"A chart holds the first {MOST_STEPS:,} steps of its forecast."),
        (len(result.levels) > MOST_INTERVALS, f"The page has the {MOST_INTERVALS} widest intervals."),
        (exceptions.counts.max() > MOST_EXCEPTIONS, f"A series lists its {MOST_EXCEPTIONS} largest exceptions."),
        (effects and effects.counts.max() > MOST_EFFECTS, f"A series lists its first {MOST_EFFECTS} effects."),
    ]
    return [note for holds, note in cases if holds]
