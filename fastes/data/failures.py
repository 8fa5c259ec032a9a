"""Which series of a panel could not be used, and why. One bad series never stops the others."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask
from fastes.base.display import text_column

PACKAGE = str(Path(__file__).parents[1])


class SeriesWarning(UserWarning):
    """Some series of a table failed, and the others have their results. One warning lists the failures by cause.

    A series fails if it has an infinite value, text among its values, too little data, or a date so far from all
    the others that it must be mistyped. It keeps its row in a summary, with the status `"failed"` and a reason, and
    its forecasts are NaN. If every series fails, the call raises a `ValueError` with the same message.

    Examples
    --------
    >>> import warnings
    >>> sales = pd.DataFrame({"unique_id": list("aaabbb"), "ds": [1, 2, 3] * 2, "y": [3, 5, 4, 3, np.inf, 4]})
    >>> with warnings.catch_warnings(action="ignore", category=fastes.SeriesWarning):
    ...     fastes.forecast(sales, 1, method="naive").summary.status.tolist()
    ['ok', 'failed']
    """


class NoSeriesLeft(ValueError):
    """Every series of a panel has failed."""

    failures: "Failures"


@dataclass(frozen=True)
class Cause:
    message: str  # Before a series' details are filled in.
    count: int
    names: list[str]  # Of the first few series.
    example: str


@dataclass(frozen=True)
class FailureCounts:
    """All that a warning needs, and small enough to add up over the parts of a table."""

    series: int
    causes: list[Cause]

    @classmethod
    def join(cls, parts: Sequence["FailureCounts"]) -> "FailureCounts":
        causes: dict[str, Cause] = {}
        for cause in (cause for part in parts for cause in part.causes):
            if first := causes.get(cause.message):
                cause = Cause(cause.message, first.count + cause.count, (first.names + cause.names)[:3], first.example)
            causes[cause.message] = cause
        return cls(sum(part.series for part in parts), list(causes.values()))

    def __str__(self) -> str:
        if self.series == 1:
            return self.causes[0].example
        return f"{sum(cause.count for cause in self.causes):,} of {self.series:,} series failed." + "".join(
            f"\n  {cause.count:,} ({', '.join(cause.names)}{', ...' * (cause.count > 3)}): {cause.example}"
            for cause in self.causes
        )


class Failures:
    """The first thing found wrong with each series."""

    def __init__(self, ids: pd.DataFrame | None) -> None:
        self.ids = ids
        self.ok: Mask = np.ones(1 if ids is None else len(ids), bool)
        self._causes: list[tuple[Ints, list[str], str]] = []

    def copy(self) -> "Failures":
        other = Failures(self.ids)
        other.ok, other._causes = self.ok.copy(), self._causes.copy()
        return other

    def among(self, suspects: Mask | np.bool_) -> Ints:
        """The numbers of the suspect series that have not failed yet."""
        return (suspects & self.ok).nonzero()[0]

    def add(self, series: Ints, message: str, **details: Iterable[Any]) -> None:
        """Fail these series. `message` follows the series' name; each of `details` has an item per series."""
        if len(series):
            subjects = ["The series"] if self.ids is None else [f"Series {name}" for name in self.names(series)]
            texts = [
                f"{subject} {message.format(**dict(zip(details, items, strict=True))) if details else message}"
                for subject, *items in zip(subjects, *details.values(), strict=True)
            ]
            self._record(series, texts, message)

    def names(self, series: Ints) -> list[str]:
        assert self.ids is not None
        rows = zip(*(column.take(series).tolist() for _, column in self.ids.items()), strict=True)
        return [repr(row if len(row) > 1 else row[0]) for row in rows]

    def reasons(self) -> np.ndarray:
        """A message for each failed series, and "" for the others."""
        reasons = np.full(len(self.ok), "", object)
        for series, texts, _ in self._causes:
            reasons[series] = texts
        return reasons

    def status_columns(self, fallbacks: Any = "", doubts: Any = "") -> dict[str, np.ndarray]:
        """The status and reason columns, given why each series got second best, and why its numbers are in doubt."""
        fallbacks, doubts = (np.broadcast_to(np.asarray(each, object), len(self.ok)) for each in (fallbacks, doubts))
        worst = np.argmax([~self.ok, doubts != "", fallbacks != "", self.ok], axis=0)
        status = text_column(("failed", "doubtful", "fallback", "ok"), worst)
        return {"status": status, "reason": np.choose(worst, [self.reasons(), doubts, fallbacks, fallbacks])}

    def absorb(self, other: "Failures", places: Ints | None = None) -> None:
        """Take over the failures of another run: on the same series, or on those at these `places`, -1 for none."""
        for series, texts, message in other._causes:
            series = series if places is None else places[series]
            self._record(series[series >= 0], list(compress(texts, series >= 0)), message)

    def report(self, fatal: bool = True) -> None:
        """Warn once about all that failed, grouped by cause; or raise, if that is `fatal` and no series is left."""
        if fatal:
            self.require_any()
        if self._causes:
            warn(str(self.counts()))

    def counts(self) -> FailureCounts:
        causes = [
            Cause(message, len(series), [] if self.ids is None else self.names(series[:3]), texts[0])
            for series, texts, message in self._causes
        ]
        return FailureCounts(len(self.ok), causes)

    def require_any(self) -> None:
        """Raise now if every series has failed, before work that needs one."""
        if self._causes and not self.ok.any():
            error = NoSeriesLeft(str(self.counts()))
            error.failures = self
            raise error

    def _record(self, series: Ints, texts: list[str], message: str) -> None:
        if (fresh := self.ok[series]).any():
            self._causes.append((series[fresh], list(compress(texts, fresh)), message))
            self.ok[series] = False


def first_reason(*cases: tuple[Any, str]) -> np.ndarray:
    """For each series, the text of the first case that holds for it, else ""."""
    texts = np.array([*(text for _, text in cases), ""], object)
    return texts[np.argmax([*(holds for holds, _ in cases), np.ones_like(cases[0][0])], axis=0)]


def warn(message: str) -> None:
    """Warn from the user's own line, however deep in the package this is."""
    depth, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        depth, frame = depth + 1, frame.f_back
    warnings.warn(message, SeriesWarning, stacklevel=depth)
