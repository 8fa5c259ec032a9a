"""The flags of single series: for those chosen, the volume at stake and a sentence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Mask, Records
from fastes.base.display import pluralise
from fastes.data.panel import Panel
from fastes.results.anomalies import Anomalies
from fastes.results.postprocessing import Limited
from fastes.results.review.findings import Findings, dates_at, figure, figures, movement, spans, units
from fastes.results.review.histories import Histories, steps_at

FLOOR_MATTERS = 0.01  # Of its own volume, and of the median series'. A forecast that only grazes zero is no news.
MANY = 10  # So many series that share a fallback get one row, if they are over half of the table.


@dataclass(frozen=True)
class Flags:
    histories: Histories
    signs: Records
    means: Floats  # By series and step, as are the deviations.
    deviations: Floats
    volumes: Floats  # Of each series' forecast.
    left_out: Anomalies

    @property
    def panel(self) -> Panel:
        return self.histories.panel

    @property
    def horizon(self) -> int:
        return self.means.shape[1]

    def stale(self, chosen: Mask) -> Findings:
        """At stake is the forecast; or what it used to sell, if a hierarchy has lately taken it to have ended."""
        series = np.flatnonzero(chosen)
        lasts, behind = self.histories.lengths[series] - 1, self.histories.behind[series]
        dates = (dates_at(self.panel, series, steps) for steps in (lasts, lasts + behind, self.panel.lengths[series]))
        skipped = self.panel.calendar.rules["skipped"][series]
        gaps = map(pluralise, (behind + skipped).tolist(), units(self.panel, series))
        volumes, ended = self.volumes[series], self.panel.ended[series]
        details = [
            f"Its last value is for {last}, {gap} before the table's end at {end}, "
            + ("so it is taken to have ended" if has_ended else f"and its forecast of {volume} starts at {start}")
            for last, end, start, gap, volume, has_ended in zip(*dates, gaps, figures(volumes), ended, strict=True)
        ]
        lately = ended & (behind <= self.histories.cycles["recent"][series])
        return Findings("stale", series, np.fmax(volumes, self.signs["level"][series] * self.horizon * lately), details)

    def never_sold(self, chosen: Mask) -> Findings:
        series = np.flatnonzero(chosen)
        whens = spans(self.panel, series, np.zeros_like(series), self.histories.lengths[series] - 1)
        return Findings("dead", series, self.volumes[series], [f"It has only zeros, {when}" for when in whens])

    def dead(self, chosen: Mask) -> Findings:
        """At stake is the forecast; or, while the item may yet come back, what it used to sell, if that is more."""
        series = np.flatnonzero(chosen)
        signs, volumes = self.signs[series], self.volumes[series]
        counts = signs["zeros_end"] - signs["zeros_begin"]
        former = signs["rate"] * self.horizon * (counts <= self.histories.cycles["recent"][series])
        dates = dates_at(self.panel, series, signs["zeros_begin"] - 1)
        rows = zip(counts, units(self.panel, series), dates, figures(signs["rate"]), figures(volumes), strict=True)
        details = [
            f"It has sold nothing in the {pluralise(count, unit)} since {date}, against {rate} per {unit} before, "
            f"and its forecast adds up to {volume}"
            for count, unit, date, rate, volume in rows
        ]
        return Findings("dead", series, np.fmax(volumes, former), details)

    def stock_out(self, chosen: Mask) -> Findings:
        """At stake is the sale that was lost, for each period since the run began."""
        series = np.flatnonzero(chosen)
        signs, lengths = self.signs[series], self.histories.lengths[series]
        whens = spans(self.panel, series, signs["zeros_begin"], signs["zeros_end"] - 1)
        details = [
            f"It sold nothing {when}, where about {lost} was expected, which looks like a stock-out"
            + " that still lasts" * bool(lasts)
            for when, lost, lasts in zip(whens, figures(signs["lost"]), signs["zeros_end"] == lengths, strict=True)
        ]
        return Findings("stock-out", series, signs["lost"] * self.horizon / (lengths - signs["zeros_begin"]), details)

    def part_filled(self, chosen: Mask) -> Findings:
        series = np.flatnonzero(chosen)
        lasts, dues = self.histories.values[self.histories.ends[series] - 1], self.signs["due"][series]
        dates = dates_at(self.panel, series, self.histories.lengths[series] - 1)
        owners, steps = self.left_out[:2]
        ignored = np.isin(series, owners[steps == self.histories.lengths[owners] - 1])
        details = [
            f"Its last value looks part-filled: {figure(last)} for {date} is {max(last, 0) / due:.0%} "
            f"of the {figure(due)} expected" + ", and the forecast leaves it out" * is_out
            for date, last, due, is_out in zip(dates, lasts.tolist(), dues.tolist(), ignored.tolist(), strict=True)
        ]
        return Findings("part-filled", series, (dues - lasts) * self.horizon, details)

    def step(self, chosen: Mask) -> Findings:
        series = np.flatnonzero(chosen)
        signs = self.signs[series]
        dates = dates_at(self.panel, series, signs["step"])
        rows = zip(dates, units(self.panel, series), signs["old"].tolist(), signs["new"].tolist(), strict=True)
        details = [
            f"It stepped {movement(old, new)} at {date}, to {figure(new)} per {unit} where {figure(old)} was expected"
            for date, unit, old, new in rows
        ]
        return Findings("step", series, np.abs(signs["new"] - signs["old"]) * self.horizon, details)

    def are_new(self) -> Mask:
        """Young, and younger than the table: a short extract makes no series new."""
        cycles, launches = self.histories.cycles, self.signs["launch"]
        late_by = launches - steps_at(self.panel, np.zeros_like(launches), latest=False)
        return (self.histories.lengths - launches <= 2 * cycles["recent"]) & (late_by > np.maximum(cycles["week"], 2))

    def new(self, chosen: Mask) -> Findings:
        series = np.flatnonzero(chosen)
        launches = self.signs["launch"][series]
        dates, ages = dates_at(self.panel, series, launches), self.histories.lengths[series] - launches
        spells = map(pluralise, ages.tolist(), units(self.panel, series))
        details = [
            f"It began at {date}, so its forecast of {volume} rests on {spell}"
            for date, spell, volume in zip(dates, spells, figures(self.volumes[series]), strict=True)
        ]
        return Findings("new", series, self.volumes[series], details)

    def bound(self, limited: Limited, chosen: Mask) -> Findings:
        """At stake is what the limits added or took away."""
        moves = limited.mean - limited.inner.mean
        raised, cut = np.maximum(moves, 0).sum(axis=1), np.maximum(-moves, 0).sum(axis=1)
        size = np.fmax(self.volumes, np.abs(self.signs["level"]) * self.horizon)
        usual = np.median(size[chosen]) if chosen.any() else 0
        raised[raised <= np.where(limited.lower[:, 0] == 0, FLOOR_MATTERS * np.fmax(size, usual), 1e-9 * size)] = 0
        cut[cut <= 1e-9 * size] = 0
        series = np.flatnonzero(chosen & (raised + cut > 0))
        moved = moves[series] != 0
        firsts, lasts = moved.argmax(axis=1), self.horizon - 1 - moved[:, ::-1].argmax(axis=1)
        whens = spans(self.panel, series, self.panel.lengths[series] + firsts, self.panel.lengths[series] + lasts)
        details = []
        for each, when in zip(series, whens, strict=True):
            clauses = []
            if raised[each]:
                limit = f"lower bound of {figure(lower)}" if (lower := limited.lower[each, 0]) else "floor at zero"
                clauses.append(f"the {limit} added {figure(raised[each])} to")
            if cut[each] and limited.upper is not None:
                clauses.append(f"the upper bound of {figure(limited.upper[each, 0])} took {figure(cut[each])} off")
            details.append(f"{' and '.join(clauses).capitalize()} the forecast {when}")
        return Findings("bound", series, (raised + cut)[series], details)

    def status(self, flag: str, summary: pd.DataFrame, chosen: Mask) -> list[Findings]:
        """At stake is the recent volume if it failed, the forecast if doubtful, and its uncertainty for a fallback."""
        if flag == "failed":
            impacts = np.nan_to_num(np.abs(self.signs["level"])) * self.horizon
        elif flag == "doubtful":
            impacts = self.volumes
        else:
            impacts = np.fmin(np.hypot.reduce(self.deviations, axis=1), self.volumes)
        series = np.flatnonzero(chosen & (summary["status"] == flag).to_numpy())
        codes, reasons = pd.factorize(summary["reason"].to_numpy(object)[series])
        reasons, found = np.array([reason.removesuffix(".") for reason in reasons], object), []
        if flag == "fallback" and (counts := np.bincount(codes, minlength=1)).max() >= max(MANY, len(self.panel) / 2):
            shared, reason = codes == counts.argmax(), reasons[counts.argmax()]
            detail = f"The same holds for each of {pluralise(counts.max(), 'series')}: {reason[0].lower()}{reason[1:]}"
            found.append(Findings.of_table(flag, impacts[series[shared]].sum(), detail))
            series, codes = series[~shared], codes[~shared]
        return [*found, Findings(flag, series, impacts[series], reasons[codes].tolist())]
