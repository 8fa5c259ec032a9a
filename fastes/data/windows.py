"""Backtest windows. The last test block ends at a series' last row, and origins lie `step` apart."""

from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Ints
from fastes.base.checks import as_horizon, check_size, whole_number
from fastes.base.display import pluralise
from fastes.base.errors import OptionError, option
from fastes.data.panel import Panel

USUAL_WINDOWS = 5
NUMBERS_PER_WINDOW = 12  # What a search holds at once for each series and window, whether or not the window fits.
MOST_UNFIT = 10_000_000  # Windows that do not fit, over all series. A larger table may have USUAL_WINDOWS for each row.


@dataclass(frozen=True)
class Windows:
    horizon: int
    count: int
    step: int
    train_size: int  # 0 for an expanding window.
    insisted: bool  # Whether the user chose the count.
    fit_somewhere: bool = False  # Whether some series of the table is known to have room for them all.

    def origins(self, panel: Panel, least_training: Ints | int) -> Ints:
        """For each series and window, the steps before its test block; 0 where the window does not fit."""
        last = panel.lengths - self.horizon
        room = last - np.maximum(least_training, self.train_size)
        fitting = np.minimum(np.maximum(room // self.step + 1, 0), self.count) * panel.failures.ok
        self._check_size(panel, fitting)
        if self.train_size:  # Each sliding window has its own initial states: a season, or half of the least training.
            check_size("The initial states", np.max(fitting * least_training, initial=0) / 2, "Use fewer windows.")
        later = np.arange(self.count - 1, -1, -1)  # The windows after each.
        return np.where(later < fitting[:, None], last[:, None] - self.step * later, 0)

    def require(self, panel: Panel, least_training: Ints | int, advice: str = "") -> None:
        """Fail the series with no room for a window. Raise if none is left, or none has room for the count chosen."""
        training = np.maximum(least_training, self.train_size) + np.zeros(len(panel), np.int64)
        count = self.count if self.insisted else 1
        needed = training + self.horizon + (count - 1) * self.step
        if self.fit_somewhere or (panel.lengths >= needed)[panel.failures.ok].any():
            count, needed = 1, training + self.horizon
        if len(series := panel.failures.among(panel.lengths < needed)):
            message = (
                f"has {{length}}, but needs {{needed}}: {{training}} to train on, then {count} test window"
                f"{'s' * (count > 1)} of {self.horizon}. "
                f"Use fewer {option('windows')} or a shorter {option('horizon')}{advice}."
            )
            details = {
                "length": [pluralise(n, "point") for n in panel.lengths[series]],
                "needed": needed[series],
                "training": training[series],
            }
            panel.failures.add(series, message, **details)
        panel.failures.require_any()

    def _check_size(self, panel: Panel, fitting: Ints) -> None:
        """Every series has a place for every window, so a few long series must not size the table for many short."""
        places = len(panel) * self.count
        unfit, most = places - int(fitting.sum()), max(MOST_UNFIT, USUAL_WINDOWS * max(len(panel.values), len(panel)))
        if unfit > most:
            raise OptionError(
                f"Most series are too short for {option('windows', self.count)}: {unfit:,} of their windows "
                f"do not fit, and the limit is {most:,}. "
                "Use fewer windows, or run the long series apart from the short ones.",
                "windows",
            )
        check_size("The backtest", NUMBERS_PER_WINDOW * places, "Use fewer windows, or fewer series at a time.")


def as_windows(horizon: int, windows: int | None, step: int | None, train_size: int | None) -> Windows:
    horizon = as_horizon(horizon)
    count = USUAL_WINDOWS if windows is None else whole_number("windows", windows)
    step = horizon if step is None else whole_number("step", step)
    train_size = 0 if train_size is None else whole_number("train_size", train_size)
    return Windows(horizon, count, step, train_size, windows is not None)
