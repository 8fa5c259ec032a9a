"""Backtest windows. The last test block ends at a series' last row, and origins lie `step` apart."""

from dataclasses import dataclass

import numpy as np

from fastes.arrays import Ints
from fastes.checks import check_size, whole_number
from fastes.data.panel import Panel
from fastes.display import counted
from fastes.results import LONGEST_HORIZON

USUAL_WINDOWS = 5


@dataclass(frozen=True)
class Windows:
    horizon: int
    count: int
    step: int
    train_size: int  # 0 for an expanding window.
    insisted: bool  # Whether the user chose the count.

    def origins(self, panel: Panel, least_training: Ints | int) -> Ints:
        """For each series and window, the steps before its test block; 0 where the window does not fit."""
        origins = (panel.lengths - self.horizon)[:, None] - self.step * np.arange(self.count - 1, -1, -1)
        fits = origins >= np.reshape(np.maximum(least_training, self.train_size), (-1, 1))
        return np.where(fits & panel.failures.ok[:, None], origins, 0)

    def require(self, panel: Panel, least_training: Ints | int, advice: str = "") -> None:
        """Fail the series with no room for a window; all of them, if none has room for the count the user chose."""
        training = np.maximum(least_training, self.train_size) + np.zeros(len(panel), np.int64)
        count = self.count if self.insisted else 1
        needed = training + self.horizon + (count - 1) * self.step
        if (panel.lengths >= needed)[panel.failures.ok].any():
            count, needed = 1, training + self.horizon
        series = panel.failures.among(panel.lengths < needed)
        message = (
            f"has {{length}}, but needs {{needed}}: {{training}} to train on, then {count} test window"
            f"{'s' * (count > 1)} of {self.horizon}. Use fewer windows or a shorter horizon{advice}."
        )
        details = {
            "length": [counted(n, "point") for n in panel.lengths[series]],
            "needed": needed[series],
            "training": training[series],
        }
        panel.failures.add(series, message, **details)


def as_windows(panel: Panel, horizon: int, windows: int | None, step: int | None, train_size: int | None) -> Windows:
    horizon = whole_number("horizon", horizon, most=LONGEST_HORIZON)
    count = USUAL_WINDOWS if windows is None else whole_number("windows", windows)
    check_size("The backtest", 4 * len(panel) * count, "Use fewer windows.")
    step = horizon if step is None else whole_number("step", step)
    train_size = 0 if train_size is None else whole_number("train_size", train_size)
    return Windows(horizon, count, step, train_size, windows is not None)
