"""Which series of a panel could not be used, and why. One bad series never stops the others."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastes.arrays import Ints, Mask

PACKAGE = str(Path(__file__).parents[1])


class SeriesWarning(UserWarning):
    """Some series of a panel failed; the others have their results."""


class Failures:
    """The first thing found wrong with each series."""

    def __init__(self, ids: pd.DataFrame | None) -> None:
        self.ids = ids
        self.ok: Mask = np.ones(1 if ids is None else len(ids), bool)
        self._causes: list[tuple[Ints, list[str]]] = []

    def copy(self) -> "Failures":
        other = Failures(self.ids)
        other.ok, other._causes = self.ok.copy(), self._causes.copy()
        return other

    def among(self, suspects: Mask | np.bool_) -> Ints:
        """The numbers of the suspect series that have not failed yet."""
        return np.flatnonzero(suspects & self.ok)

    def add(self, series: Ints, message: str, **details: Iterable[Any]) -> None:
        """Fail these series. `message` follows the series' name; each of `details` has an item per series."""
        fresh = self.ok[series]
        if fresh.any():
            subjects = ["The series"] if self.ids is None else [f"Series {name}" for name in self.names(series)]
            texts = [
                f"{subject} {message.format(**dict(zip(details, items, strict=True)))}"
                for new, subject, *items in zip(fresh, subjects, *details.values(), strict=True)
                if new
            ]
            self._causes.append((series[fresh], texts))
            self.ok[series] = False

    def names(self, series: Ints) -> list[str]:
        assert self.ids is not None
        rows = zip(*(column.take(series).tolist() for _, column in self.ids.items()), strict=True)
        return [repr(row if len(row) > 1 else row[0]) for row in rows]

    def reasons(self) -> np.ndarray:
        """A message for each failed series, and "" for the others."""
        reasons = np.full(len(self.ok), "", object)
        for series, texts in self._causes:
            reasons[series] = texts
        return reasons

    def report(self) -> None:
        """Raise if no series is left. Otherwise warn once about all that failed, grouped by cause."""
        if not self._causes:
            return
        if len(self.ok) == 1:
            raise ValueError(self._causes[0][1][0])
        groups = "".join(
            f"\n  {len(series):,} ({', '.join(self.names(series[:3]))}{', ...' * (len(series) > 3)}): {texts[0]}"
            for series, texts in self._causes
        )
        if not self.ok.any():
            raise ValueError(f"All {len(self.ok):,} series failed.{groups}")
        depth, frame = 1, sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
            depth, frame = depth + 1, frame.f_back
        headline = f"{np.sum(~self.ok):,} of {len(self.ok):,} series failed; the others are not affected."
        warnings.warn(headline + groups, SeriesWarning, stacklevel=depth)
