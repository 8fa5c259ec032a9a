"""What the page holds: as many sums and series as fit, in order of importance, and notes on what it leaves out."""

import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from fastes.base.display import counted
from fastes.data.failures import SeriesWarning
from fastes.report.page.choosing import by_importance
from fastes.report.page.drilling import MOST_LEVELS, levels_to_drill
from fastes.report.page.entries import MOST_STEPS, Entries, Labels
from fastes.report.page.findings import MOST_EFFECTS, MOST_EXCEPTIONS, Effects, Exceptions
from fastes.report.page.packing import LONGEST_SENTENCE, as_json, shortened
from fastes.report.page.tiers import Tier
from fastes.report.page.times import Comparison
from fastes.results.forecast import Forecast
from fastes.results.readout import SPREAD_COLUMN, Readout

MOST_ENTRIES, MOST_LABELS = 6000, 30
MOST_INTERVALS, MOST_QUANTILES = 3, 5
LONE = "Forecast"  # The heading of a single series that has no name.
LEAST_HISTORY, HISTORY_VALUES = 160, 500_000  # In one chart; and in all of them, as long as that gives each more.


class Contents(NamedTuple):
    data: str  # JSON.
    left_out: str  # A sentence, if some series or sums had no room.
    notes: list[str]


def contents_of(result: Forecast, previous: Any, room: int) -> Contents:
    """`room` is the bytes that the entries may take."""
    exceptions, effects = Exceptions(result, previous), Effects(result) if "baseline" in result.table else None
    levels = levels_to_drill(result)
    labels, columns = _labels(result, levels), _columns(result)
    with warnings.catch_warnings(action="ignore", category=SeriesWarning):  # The page counts failed and ended series.
        tiers, refusals = _tiers(result, levels, labels, columns)
    comparison = Comparison.of(result.panel, result.horizon)
    history = _history_shown(tiers, comparison)
    entries = Entries(tiers, labels, exceptions, effects, comparison, history)

    order = by_importance([tier.sizes() for tier in tiers], exceptions.largest())
    unplaced = exceptions.listed_apart(entries.words)
    texts, words, axes = _fill(entries, order[:MOST_ENTRIES], room)
    held = np.bincount([level for level, _ in order[: len(texts)]], minlength=len(tiers))
    about = {
        "target": LONE if result.panel.names.target == "y" else shortened(result.panel.names.target),
        "dated": result.panel.calendar.has_dates,
        "horizon": result.horizon,
        "step": comparison.step,
        "comparison": comparison.name,
        "exceptionCount": len(exceptions.series),
        "unplaced": unplaced,
        "labels": [shortened(name) for name in labels.names],
        "columns": [_described(name) for name in tiers[-1].steps],
        "levels": [
            {"by": [labels.names.index(name) for name in tier.by if name in labels.names], "settled": settled}
            | {"count": len(tier)}
            for tier, settled in zip(tiers, entries.settled, strict=True)
        ],
    }
    lists = {"entries": texts, "words": words, "axes": axes}
    data = ",".join([f'"about":{as_json(about)}', *(f'"{name}":[{",".join(items)}]' for name, items in lists.items())])
    notes = [*refusals, *_notes(result, history, exceptions, effects)]
    return Contents(f"{{{data}}}", _left_out(tiers, held.tolist()), notes)


def _labels(result: Forecast, levels: list[list[Hashable]]) -> Labels:
    """If there are too many columns, those of the ids and the levels come first."""
    table, ids = result.panel.labels, [] if result.panel.ids is None else list(result.panel.ids)
    wanted = dict.fromkeys([*ids, *(name for by in levels for name in by), *table])
    return Labels(table[list(wanted)[:MOST_LABELS]])


def _columns(result: Forecast) -> list[str]:
    """The forecast, its intervals from the narrowest, its quantiles, and the baseline, which only series have."""
    levels = sorted(result.levels)[-MOST_INTERVALS:]
    spreads = [SPREAD_COLUMN.fullmatch(str(name)) for name in result.table]
    quantiles = [each[0] for each in spreads if each and (each["method"], each["side"]) == ("forecast", "q")]
    names = [*Readout(levels, []).names("forecast"), *quantiles[:MOST_QUANTILES]]
    return [name for name in names if result.table[name].notna().any()] + ["baseline"] * ("baseline" in result.table)


def _described(column: str) -> dict[str, Any]:
    spread = SPREAD_COLUMN.fullmatch(column)
    return {"kind": spread["side"], "percent": float(spread["percent"])} if spread else {"kind": column}


def _tiers(
    result: Forecast, levels: list[list[Hashable]], labels: Labels, columns: list[str]
) -> tuple[list[Tier], list[str]]:
    """The levels of sums, then the series; and why some sums cannot be made, as of series on different calendars."""
    tiers, refusals = [], []
    for by in levels[:MOST_LEVELS]:
        if set(by) <= set(labels.names):
            try:
                tiers.append(Tier.of_sums(result, by, [name for name in columns if name != "baseline"]))
            except ValueError as error:
                refusals.append(f"Some sums are left out. {shortened(error.args[0], LONGEST_SENTENCE)}")
    if len(tiers) + len(refusals) < len(levels):
        refusals.append(f"The page has {len(tiers)} of the {len(levels):,} levels of sums.")
    return [*tiers, Tier.of_all_series(result, columns)], list(dict.fromkeys(refusals))


def _history_shown(tiers: list[Tier], comparison: Comparison) -> int:
    shared = HISTORY_VALUES // sum(map(len, tiers))
    return min(max(LEAST_HISTORY, 3 * comparison.horizon, comparison.lag, shared), MOST_STEPS)


def _fill(entries: Entries, order: list[tuple[int, int]], room: int) -> tuple[list[str], list[str], list[str]]:
    """The entries up to the first that does not fit, and the words and axes that they use."""
    texts, size, words, axes = [], 0, 0, 0
    for level, member in order:
        text = as_json(entries.of(level, member))
        size += len(text) + 1
        if size + entries.words.size + entries.axes.size > room:
            break
        texts.append(text)
        words, axes = len(entries.words.items), len(entries.axes.items)
    return texts, entries.words.items[:words], entries.axes.items[:axes]


def _left_out(tiers: list[Tier], held: list[int]) -> str:
    series, sums = len(tiers[-1]), sum(map(len, tiers[:-1]))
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


def _notes(result: Forecast, history: int, exceptions: Exceptions, effects: Effects | None) -> list[str]:
    panel, failed = result.panel, int((~result.panel.failures.ok).sum())
    cases = [
        (failed, f"{counted(failed, 'series')} failed. A failed series has no forecast, and is in no sum."),
        (panel.lengths.max() > history, f"A chart holds the last {history:,} steps of its history."),
        (result.horizon > MOST_STEPS, f"A chart holds the first {MOST_STEPS:,} steps of its forecast."),
        (len(result.levels) > MOST_INTERVALS, f"The page has the {MOST_INTERVALS} widest intervals."),
        (exceptions.counts.max() > MOST_EXCEPTIONS, f"A series lists its {MOST_EXCEPTIONS} largest exceptions."),
        (effects and effects.counts.max() > MOST_EFFECTS, f"A series lists its first {MOST_EFFECTS} effects."),
    ]
    return [note for holds, note in cases if holds]
