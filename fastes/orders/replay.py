"""Replay the past: order at every review from that day's forecast, and let the stock meet the demand that came.

Beside it runs the textbook's rule, which orders up to the forecast of the lead time and the review, plus a safety stock
of z standard deviations of the one-step error times the square root of those steps. Arrays have a row for each item and
a column for each step, and the last column is each item's last step.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.orders.ordering import find_orders
from fastes.results.normal_tail import LOSSES, SCORES, TAILS
from fastes.results.postprocessing import Prediction
from fastes.results.totals import RecentErrors, safe_unit

MOST_SHIFT, BISECTIONS = 8.0, 14  # In the search for the textbook's z that gives the same service.
COMPARED = "service", "fill_rate", "shortage", "stock", "cost"


class Shelves:
    """The stock of all items under one rule. An item starts at its first order, with the rule's full level on hand."""

    def __init__(self, terms: Records, steps: int) -> None:
        self.terms, self.stock = terms, np.full(len(terms), np.nan)
        self.due, self.shortages, self.ends = np.zeros((3, len(terms), steps))

    def start(self, items: Ints, stock: Floats) -> None:
        self.stock[items] = np.where(np.isnan(self.stock[items]), stock, self.stock[items])

    def order(self, step: int, items: Ints, orders: Floats) -> None:
        self.due[items, step + self.terms["lead_time"][items]] = np.nan_to_num(orders)

    def sell(self, step: int, demand: Floats) -> None:
        left = self.stock + self.due[:, step] - demand
        self.shortages[:, step], self.ends[:, step] = np.clip(-left, 0, demand), left
        self.stock = np.where(self.terms["backorders"], left, left.clip(0))


class Replay:
    def __init__(self, series: Ints, terms: Records, review: int, cycles: int, actual: Floats) -> None:
        """`cycles` is the number of orders of each item. `actual` is NaN where demand is not known."""
        self.series, self.terms, self.review, self.cycles, self.actual = series, terms, review, cycles, actual.clip(0)
        self.steps = actual.shape[1]
        self.demand = np.nan_to_num(self.actual)  # A forecast stands in for what is not known, and is not scored.
        self.means, self.deviations, self.factors = np.full((3, *actual.shape), np.nan)  # NaN where none is ordered.

    def run(self, predict: Callable[[int], Prediction | None], n_jobs: int | None) -> dict[str, Floats]:
        """The columns of `backtest_orders`. `predict` forecasts the last so many steps from those before, if any."""
        shelves = Shelves(self.terms, self.steps)
        for step in range(self.steps):
            cycles, rest = np.divmod(self.steps - step - self.terms["lead_time"], self.review)
            is_due = (rest == 0) & (cycles >= 1) & (cycles <= self.cycles)
            if is_due.any() and (prediction := predict(self.steps - step)):
                items = np.flatnonzero(is_due & prediction.panel.failures.ok[self.series])
                self._note_forecast(step, items, prediction)
                self._order(step, items, prediction, shelves, n_jobs)
            shelves.sell(step, self.demand[:, step])
        ours, textbook = self._score(shelves), self._play_textbook(np.zeros(len(self.terms)))
        compared = {f"textbook_{name}": textbook[name] for name in COMPARED}
        return ours | compared | {"matched_stock": self._match(ours)["stock"]}

    def _order(self, step: int, items: Ints, prediction: Prediction, shelves: Shelves, n_jobs: int | None) -> None:
        horizon, terms = prediction.future.horizon, self.terms[items]
        due = np.zeros((len(items), horizon))
        due[:, : self.steps - step] = shelves.due[items, step : step + horizon]
        find = partial(find_orders, prediction.distribution, review=self.review, n_jobs=n_jobs)
        if (is_new := np.isnan(shelves.stock[items])).any():
            empty = terms[is_new]
            empty["backorders"] = True  # Then the order is for the lead time too.
            shelves.start(items[is_new], find(self.series[items[is_new]], empty, due[is_new])["order"])
        terms["on_hand"] = np.nan_to_num(shelves.stock[items])
        shelves.order(step, items, find(self.series[items], terms, due)["order"])

    @np.errstate(all="ignore")
    def _note_forecast(self, step: int, items: Ints, prediction: Prediction) -> None:
        terms, means = self.terms[items], prediction.columns[0][self.series[items]].clip(0)
        coming = slice(step, step + means.shape[1])
        is_known, spans = ~np.isnan(self.actual[items, coming]), terms["lead_time"] + self.review
        self.demand[items, coming] = np.where(is_known, self.demand[items, coming], means[:, : self.steps - step])

        errors = RecentErrors.of(prediction.panel, prediction.fitted, safe_unit(means))
        total = (means * (np.arange(means.shape[1]) < spans[:, None])).sum(axis=1)
        deviation = errors.sizes[self.series[items]] * errors.unit * np.sqrt(spans)
        critical = terms["shortage_cost"] / (terms["shortage_cost"] + terms["holding_cost"])
        allowed = (1 - terms["fill_rate"]) * total * self.review / spans / deviation
        by_service = np.interp(np.where(terms["service"] > 0, terms["service"], critical) - 1, -TAILS, SCORES)
        by_fill_rate = np.interp(-np.nan_to_num(allowed), -LOSSES, SCORES)
        by_fill_rate = np.where(terms["service"] > 0, np.maximum(by_service, by_fill_rate), by_fill_rate)
        self.factors[items, step] = np.where(terms["fill_rate"] > 0, by_fill_rate, by_service)
        self.means[items, step], self.deviations[items, step] = total, deviation

    def _textbook_orders(self, step: int, items: Ints, positions: Floats | int, shifts: Floats | int) -> Floats:
        """`positions` are the stock on hand and on order, and `shifts` are added to z."""
        level = self.means[items, step] + (self.factors[items, step] + shifts) * self.deviations[items, step]
        pack, minimum = self.terms["pack"][items], self.terms["minimum"][items]
        return np.where(level > positions, np.ceil(np.maximum(level - positions, minimum) / pack - 1e-9) * pack, 0)

    def _play_textbook(self, shifts: Floats) -> dict[str, Floats]:
        shelves = Shelves(self.terms, self.steps)
        for step in range(self.steps):
            items = np.flatnonzero(~np.isnan(self.means[:, step]))
            shelves.start(items, self._textbook_orders(step, items, 0, shifts[items]))
            positions = shelves.stock[items] + shelves.due[items, step:].sum(axis=1)
            shelves.order(step, items, self._textbook_orders(step, items, positions, shifts[items]))
            shelves.sell(step, self.demand[:, step])
        return self._score(shelves)

    def _match(self, ours: dict[str, Floats]) -> dict[str, Floats]:
        """The textbook's rule, with the one shift of z at which the items with a kind of target do as well in all.

        Stock is summed in units, so an item's service counts by its volume. Else it would pay to starve the large ones.
        """
        kinds, volumes = (self.terms["fill_rate"] > 0) * 1, np.nansum(self.means, axis=1)
        volumes /= self.terms["lead_time"] + self.review

        def misses(scores: dict[str, Floats]) -> np.ndarray:
            missed = np.where(kinds, scores["shortage"], volumes * (1 - scores["service"]))
            return np.bincount(kinds, np.nan_to_num(missed), 2)

        low, high = np.full(2, -MOST_SHIFT), np.full(2, MOST_SHIFT)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            suffices = misses(self._play_textbook(middle[kinds])) <= misses(ours)
            low, high = np.where(suffices, low, middle), np.where(suffices, middle, high)
        return self._play_textbook(high[kinds])

    @np.errstate(all="ignore")
    def _score(self, shelves: Shelves) -> dict[str, Floats]:
        """Over the cycles that an order covered, and in which all demand is known."""
        span, terms = self.cycles * self.review, self.terms
        demand, shortages, ends = (
            each[:, -span:].reshape(-1, self.cycles, self.review)
            for each in (self.actual, shelves.shortages, shelves.ends)
        )
        placed = np.arange(self.steps - span, self.steps, self.review) - terms["lead_time"][:, None]
        scored: Mask = ~np.isnan(np.take_along_axis(self.means, placed, axis=1) + demand.sum(axis=2))

        def total(by_step: Floats) -> Floats:
            return by_step.sum(axis=2).sum(axis=1, where=scored)

        steps, wanted, short, held = (
            scored.sum(axis=1) * self.review,
            total(demand),
            total(shortages),
            total(ends.clip(0)),
        )
        cost = terms["holding_cost"] * held + terms["shortage_cost"] * total((-ends).clip(0))
        return {
            "steps": steps.astype(float),
            "demand": wanted,
            "service": (scored & (shortages.sum(axis=2) == 0)).sum(axis=1) / scored.sum(axis=1),
            "fill_rate": 1 - short / wanted,
            "shortage": short,
            "stock": held / steps,
            "cost": np.where(terms["holding_cost"] + terms["shortage_cost"] > 0, cost, np.nan),
        }
