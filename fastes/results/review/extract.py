"""What is wrong with the table as a whole. A sum of many series shows what is lost in the noise of each."""

from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.base.display import pluralise
from fastes.results.review.findings import DAY, Findings, dates_at, figure, spans, units
from fastes.results.review.histories import Histories, commonest
from fastes.results.review.scanning import add_up, signs_of

FEWEST = 5  # Series that it takes to speak of the table.
FILLED = 0.85  # Of the total that was due.
SHUT = 0.2  # A step is closed for all if under this share of the usual number of series sold.
BROAD = 0.6  # The share of series that must fall short, so that one large series cannot speak for all.
LATE = 0.25  # The share of series whose lack of the last row is the table's fault.
LONGEST_HOLIDAY = 4  # Days.


@dataclass(frozen=True)
class Extract:
    """The sum of the current series."""

    series: Ints
    totals: Floats
    multipliers: Floats  # They follow the effects, and the series that have a value.
    cycles: Records  # One row.
    closed: Mask  # From the last step backwards.

    @classmethod
    def of(cls, histories: Histories) -> "Extract | None":
        series = np.flatnonzero(histories.cycles["is_current"] & histories.cycles["is_floored"])
        if len(series) < FEWEST:
            return None
        series = series[np.argsort(-histories.lengths[series], kind="stable")]
        cycles = histories.cycles[series[:1]]
        cycles["filled"], cycles["is_current"], recent = FILLED, False, cycles["recent"][0]
        length = min(histories.lengths[series[0]], 2 * cycles["year"][0] + 10 * recent)
        totals, usual, sellers = np.zeros((3, length))
        places = histories.begins[series], histories.ends[series]
        add_up(histories.values, histories.multipliers, *places, totals=totals, usual=usual, sellers=sellers)
        if not (usual > 0).any():
            return None
        selling = np.quantile(sellers[: 4 * recent], 0.75)
        closed = (sellers[: 2 * recent] <= SHUT * selling) & (selling >= FEWEST)
        closed &= selling - sellers[: 2 * recent] > min(4 * np.sqrt(selling), len(series) - 1)  # Not by chance.
        return cls(series, totals[::-1], usual[::-1] / np.median(usual[usual > 0]), cycles, closed)

    def part_filled(self, histories: Histories, signs: Records, horizon: int) -> tuple[Findings, int] | None:
        """The row, and how many last steps it is about. The data may have stopped some steps before its end."""
        empty = int(np.append(self.closed, False).argmin())
        for count in range(min(empty + 1, len(self.totals)), 0, -1):
            total = self._signs(self.totals[: len(self.totals) - count + 1])
            if total["is_short"] and (empty or self._is_broad(histories, signs)):
                first, last = np.array([histories.lengths[self.series[0]]]) - [[count], [1]]
                found, due = self.totals[-count:].mean(), total["due"]
                detail = (
                    f"The whole table looks part-filled {spans(histories.panel, self.series[:1], first, last)[0]}: its "
                    f"{pluralise(len(self.series), 'series')} add up to {figure(found)}{' on average' * (count > 1)}, "
                    f"{found / due:.0%} of the {figure(due)} expected"
                )
                return Findings.of_table("part-filled", (due - found) * horizon, detail), count
        return None

    def standstill(self, histories: Histories, horizon: int) -> Findings | None:
        """Closed steps that are no holiday, weekend or off-season."""
        totals = self.totals.copy()
        totals[::-1][: len(self.closed)][self.closed] = 0
        total, series = self._signs(totals), self.series[:1]
        begin, end = total["zeros_begin"] + total["launch"], total["zeros_end"] + total["launch"]
        calendar = histories.panel.calendar[series]
        if (end - begin) * calendar.seconds()[0] <= LONGEST_HOLIDAY * DAY * calendar.has_dates:
            return None
        first, last = histories.lengths[series] - len(totals) + [[begin], [end - 1]]
        detail = (
            f"The whole table sold next to nothing {spans(histories.panel, series, first, last)[0]}, against "
            f"{figure(total['rate'])} per {units(histories.panel, series)[0]} before, "
            "which looks like a closure or lost data"
        )
        return Findings.of_table("stock-out", total["lost"] * min(horizon / (len(totals) - begin), 1), detail)

    def _signs(self, totals: Floats) -> np.void:
        places = np.array([0]), np.array([len(totals)])
        return signs_of(totals, self.multipliers, *places, self.cycles, np.empty(0, bool))[0]

    def _is_broad(self, histories: Histories, signs: Records) -> bool:
        last, due = histories.values[histories.ends[self.series] - 1], signs["due"][self.series]
        short = last[due > 0] < (1 + FILLED) / 2 * due[due > 0]
        return not len(short) or bool(short.mean() > BROAD)


def late_rows(histories: Histories, volumes: Floats) -> tuple[Findings, Mask] | None:
    """So many series stop at one date that the table's last rows must be incomplete. Also, which series those are."""
    behind = histories.behind
    lag = commonest(behind[behind > 0])
    late, on_time = (behind == lag) & (lag > 0), np.flatnonzero((behind == 0) & histories.panel.failures.ok)
    if (count := late.sum()) < max(FEWEST, (LATE if lag == 1 else 0.5) * (count + len(on_time))):
        return None
    series = np.array([late.argmax()] * 2)
    stop, end = dates_at(histories.panel, series, histories.lengths[series] - 1 + [0, lag])
    detail = (
        f"The whole table looks part-filled: {pluralise(count, 'series')} stop at {stop}, "
        f"and only {len(on_time):,} have a value for {end}"
    )
    return Findings.of_table("part-filled", volumes[late].sum(), detail), late
