"""Series to train on, from folders of long tables that an index.json describes.

An entry has `horizon`, and `periods` or `period`. One with `cutoffs` is used only up to the first of them. One with
`regressors`, `holidays` or `pool` goes through the effects first, as it would in a forecast.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastes.api.calls import Inputs
from fastes.base.arrays import Floats
from fastes.data.panel import Panel
from fastes.data.reading import read_panel
from fastes.effects.effects import Effects

MOST_SERIES = 1500
LONGEST_PERIOD = 200  # Steps. The calendar takes care of a year of days.
ORIGINS = 6, 60  # At which the effects of a set are estimated afresh: more for a set of few series.


@dataclass(frozen=True)
class Source:
    name: str
    periods: list[int]
    horizon: int
    series: list[Floats]
    # After effects: each series' coming values and multipliers. It then ends at its one usable origin.
    futures: list[tuple[Floats, Floats]] | None = None


def read_sources(folders: list[Path], random: np.random.Generator) -> Iterator[Source]:
    for folder in folders:
        for name, about in json.loads((folder / "index.json").read_text()).items():
            table = pd.read_parquet(folder / about.get("file", f"{name}.parquet"))
            if "cutoffs" in about:
                table = table[table["ds"] <= about["cutoffs"][0]]
            ids = np.asarray(table["unique_id"].unique())
            table = table[table["unique_id"].isin(random.permutation(ids)[:MOST_SERIES])]
            periods = [period for period in about.get("periods") or [about.get("period", 1)] if period < LONGEST_PERIOD]
            periods = [24, 168] if periods == [24] else periods or [1]
            series = [y.to_numpy(float) for _, y in table.groupby("unique_id", observed=True)["y"]]
            yield Source(name, periods, about["horizon"], series)
            if about.get("regressors") or about.get("holidays") or about.get("pool"):
                yield _after_effects(name, table, about, periods, random)


def _after_effects(
    name: str, table: pd.DataFrame, about: dict[str, Any], periods: list[int], random: np.random.Generator
) -> Source:
    inputs = Inputs(regressors=about["regressors"], holidays=about["holidays"], pool=about["pool"])
    drivers, horizon = inputs.drivers, about["horizon"]
    whole, series, futures = read_panel(table, inputs.reading(table, 0)), [], []
    spare = max(int(0.45 * whole.lengths.max()) - horizon, 1)
    origins = int(np.clip(MOST_SERIES // len(whole), *ORIGINS))
    for back in horizon + (spare * (np.arange(origins) + random.random(origins)) / origins).astype(int):
        ends = np.maximum(whole.lengths - back, 0)
        train = whole.window(np.zeros_like(ends), ends)
        train.failures.ok &= train.lengths > 0
        effects = Effects.of(train, drivers, None, train.failures.ok, None)
        adjusted, coming = effects.adjusted(), effects.terms.coming(train.future(horizon))[0]
        multipliers = effects.multipliers(coming).reshape(-1, horizon)
        for number in np.flatnonzero(train.failures.ok):
            series.append(_values(adjusted, number)[-2000:].copy())
            futures.append((_values(whole, number)[ends[number] :][:horizon], multipliers[number]))
    return Source(name, [1] if periods == [52] else periods, horizon, series, futures)


def _values(panel: Panel, number: int) -> Floats:
    return panel.slice(number, number + 1)[0]
