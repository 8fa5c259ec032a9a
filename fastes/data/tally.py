"""Failures counted by cause: all that a warning needs, and small enough to add up over the parts of a table."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cause:
    message: str  # Before a series' details are filled in.
    count: int
    names: list[str]  # Of the first few series.
    example: str


@dataclass(frozen=True)
class Tally:
    series: int
    causes: list[Cause]

    @classmethod
    def joined(cls, tallies: Sequence["Tally"]) -> "Tally":
        causes: dict[str, Cause] = {}
        for cause in (cause for tally in tallies for cause in tally.causes):
            if first := causes.get(cause.message):
                cause = Cause(cause.message, first.count + cause.count, (first.names + cause.names)[:3], first.example)
            causes[cause.message] = cause
        return cls(sum(tally.series for tally in tallies), list(causes.values()))

    def __str__(self) -> str:
        if self.series == 1:
            return self.causes[0].example
        return f"{sum(cause.count for cause in self.causes):,} of {self.series:,} series failed." + "".join(
            f"\n  {cause.count:,} ({', '.join(cause.names)}{', ...' * (cause.count > 3)}): {cause.example}"
            for cause in self.causes
        )
