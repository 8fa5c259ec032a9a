"""The terms of a whole panel's past or future, from which each task's design is cut."""

from dataclasses import dataclass, replace

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.effects.layout import NUMBER, Design


@dataclass(frozen=True)
class Laid:
    """The fields are those of a `Design`."""

    series: Records
    numbers: Records
    columns: list[Floats]
    terms: Records
    rows: Ints
    slots: Ints

    def task(self, first: int, last: int) -> Design:
        series = self.series[first:last].copy()
        begin, end = series["begin"][0], series["end"][-1]
        series["begin"] -= begin
        series["end"] -= begin
        columns = np.array([column[begin:end] for column in self.columns]).reshape(len(self.columns), end - begin)
        return Design(series, self.numbers[first:last], columns, self.terms, self.rows, self.slots)

    def without_dates(self) -> "Laid":
        """With only the terms that differ from series to series."""
        series = self.series.copy()
        series["year"] = 0
        return replace(self, series=series, terms=self.terms_within(~self.terms["by_date"]))

    def dates_for(self, series: Records) -> "Laid":
        """With only the terms of the date, for other series on the same dates."""
        numbers, terms = np.zeros((len(series), 0), NUMBER), self.terms_within(self.terms["by_date"])
        return replace(self, series=series, numbers=numbers, columns=[], terms=terms)

    def terms_within(self, kept: Mask) -> Records:
        """The others keep their places, but have no rows."""
        terms = self.terms.copy()
        terms["last"] = np.where(kept, terms["last"], terms["first"])
        return terms
