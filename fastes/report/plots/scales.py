"""Where parameter values and scores fall on an axis or a colour bar, however many sets there are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.report.plots import canvas

SHADES = ("#0b1f5c", "#2678b8", "#86cfc4", "#dfe3bd")  # Poor sets fade, and warm colours are left for the leaders.
MOST_CELLS = 120  # Along one side of a heat map. More values than this, as in a random grid, are binned.


@dataclass(frozen=True)
class ScoreScale:
    """Scores by rank, from 0 for the best to 1 for the worst, so that a few huge ones do not flatten the rest.

    A place is the root of the share of scores that are better: the best quarter gets half of the room.
    """

    ranked: Floats

    @classmethod
    def of(cls, scores: Any) -> "ScoreScale":
        scores = np.ravel(scores)
        return cls(np.sort(scores[np.isfinite(scores)]))

    def __call__(self, scores: Any) -> Floats:
        return np.sqrt(np.searchsorted(self.ranked, scores) / max(len(self.ranked) - 1, 1)).clip(0, 1)

    @property
    def colors(self) -> Any:
        return canvas.matplotlib("colors").LinearSegmentedColormap.from_list("scores", SHADES)

    def label(self, axis: Any) -> None:
        scores = np.unique(np.quantile(self.ranked, np.linspace(0, 1, 7) ** 2, method="nearest"))
        axis.set_ticks(self(scores), list(map(canvas.rounded, scores)), fontsize="small")


@dataclass(frozen=True)
class Cells:
    """One side of a heat map: a cell for "none", if some sets lack the parameter, then one for each value or bin."""

    centres: Floats
    has_none: bool

    @classmethod
    def of(cls, values: pd.Series) -> "Cells":
        centres = np.sort(values.dropna().unique())
        if len(centres) > min(MOST_CELLS, max(len(values) // 2, 20)):
            bins = int(np.clip(np.sqrt(len(centres)) / 2, 10, 40))  # About four random sets to a cell.
            width = np.ptp(centres) / bins
            centres = np.round(centres[0] + width * (np.arange(bins) + 0.5), 1 - int(np.log10(width)))
        return cls(centres, values.hasnans)

    @property
    def labels(self) -> list[str]:
        return ["none"] * self.has_none + [f"{centre:.4g}" for centre in self.centres]

    def places(self, values: Any) -> Floats:
        places = np.interp(values, self.centres, np.arange(len(self.centres))) + self.has_none
        return np.where(np.isnan(values), 0, places)

    def numbers(self, values: Any) -> Ints:
        return np.rint(self.places(values)).astype(np.int64)
