"""The items to be ordered, with their terms and their arrivals, checked and matched with a panel's series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arguments import Table
from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.base.checks import LONGEST_HORIZON
from fastes.base.display import pluralise
from fastes.base.errors import invalid, option
from fastes.data.dataframes import long_table
from fastes.data.failures import Failures, warn
from fastes.data.ids import match_ids
from fastes.data.listings import Listing
from fastes.data.panel import Panel
from fastes.data.scale import Scale
from fastes.files.item_lists import ITEMS, meaning_of
from fastes.orders.policy import TERMS

TARGETS = "service, fill_rate, or holding_cost with shortage_cost"
LINGERING = 10  # Steps.


@dataclass(frozen=True)
class Items:
    """Each id of the user's table once, in its order."""

    series: Ints  # Of the panel; -1 for an item that it lacks.
    terms: Records
    failures: Failures

    @classmethod
    def of(cls, table: Table, panel: Panel, needs_stock: bool = True) -> "Items":
        keys = [] if panel.ids is None else list(panel.ids)
        rows = long_table(table, [*keys, "lead_time", *["on_hand"] * needs_stock], option("items"))
        if not ({"service", "fill_rate"} & set(rows) or {"holding_cost", "shortage_cost"} <= set(rows)):
            raise invalid("items", f"needs a target. Add the column {TARGETS}.")
        if misnamed := [(name, term) for name in rows if (term := meaning_of(name, ITEMS)) and term not in rows]:
            raise invalid("items", "has the column {!r}, which it would ignore. Name it {!r}.".format(*misnamed[0]))
        if rows.empty:
            raise invalid("items", "has no rows. Add one for each item.")
        failures = Failures(rows[keys].drop_duplicates().reset_index(drop=True) if keys else None)
        listing = Listing.of(rows, "items", [], failures)
        listing.refuse_repeats()
        terms = np.zeros(len(failures.ok), TERMS)
        terms[listing.owners] = _read_terms(listing, needs_stock)

        series = match_ids(failures.ids, panel.ids) if keys else np.zeros(1, np.int64)
        advice = f"Check its id or, if it is new, name the item that it is like in {option('lifecycle', ...)}."
        failures.add(failures.among(series < 0), f"is not in the data, so it has no forecast. {advice}")
        lost = failures.among(~panel.failures.ok[series])
        failures.add(lost, "has no forecast. {why}", why=panel.failures.reasons()[series[lost]])
        terms["pack"] = np.where(terms["pack"] > 0, terms["pack"], _natural_units(panel)[series])
        return cls(series, terms, failures)

    def require_horizon(self, horizon: int, review: int) -> None:
        needed = (self.terms["lead_time"] + review) * self.failures.ok
        if needed.max() > horizon:
            item = needed.argmax(keepdims=True)
            whose = "The" if self.failures.ids is None else f"For item {self.failures.names(item)[0]}, the"
            raise invalid(
                "horizon",
                f"is {horizon}, which is too short. {whose} lead time of {needed.max() - review} and the review of "
                f"{review} need {option('horizon', needed.max())} or more.",
            )

    def place_arrivals(self, arrivals: Table | None, panel: Panel, horizon: int) -> tuple[Floats, Mask]:
        """What is due, by item and step; and the items with an overdue arrival, which is put in the first step."""
        due, is_overdue = np.zeros((len(self.series), horizon)), np.zeros(len(self.series), bool)
        if arrivals is None:
            return due, is_overdue
        listing = Listing.of(arrivals, "arrivals", [time := panel.names.time, "quantity"], self.failures)
        _warn_of_unknown_ids(listing, panel)
        quantities = listing.numbers("quantity", "a number of units, from 0")
        listing.refuse(~listing.is_given(time) & (quantities > 0), time, "the date that it is due")
        rows, times = listing.times(time, panel.calendar.type)
        used = np.flatnonzero(np.append(self.failures.ok, False)[listing.owners[rows]])
        items, quantities = listing.owners[rows[used]], quantities[rows[used]]
        steps = panel.calendar.steps(self.series[items], times.take(used)) - panel.lengths[self.series[items]]
        is_overdue[items[(steps < 0) & (quantities > 0)]] = True
        np.add.at(due, (items, steps.clip(0, horizon - 1)), quantities * (steps < horizon))
        return due, is_overdue


def usual_horizon(table: Table, review: int, may_linger: bool = True) -> int:
    """The longest lead time and the review. With costs it matters too how long the last units of an order stay."""
    rows = long_table(table, ["lead_time"], option("items"))
    lead_times = pd.to_numeric(rows["lead_time"], errors="coerce").to_numpy(float, na_value=np.nan)
    by_cost = rows.filter(["service", "fill_rate"]).isna().all(axis=1).to_numpy()
    needed = lead_times + review + LINGERING * (by_cost & may_linger)
    return int(needed.max(where=needed <= LONGEST_HORIZON, initial=review))


def _read_terms(listing: Listing, needs_stock: bool) -> Records:
    """For each row. A term that is not given is 0."""
    terms = np.zeros(len(listing.table), TERMS)
    lead_times = listing.numbers("lead_time", steps := "a whole number of steps, from 0")
    listing.refuse(is_wrong := (lead_times % 1 != 0) | (lead_times > LONGEST_HORIZON), "lead_time", steps)
    terms["lead_time"] = np.where(is_wrong, 0, lead_times)

    flags = listing.numbers("backorders", flag := "True or False. Units that are owed come off on_hand", default=0)
    listing.refuse(~np.isin(flags, (0, 1)), "backorders", flag)
    terms["backorders"] = flags == 1
    if needs_stock:
        terms["on_hand"] = listing.numbers("on_hand", "a number of units", least=-np.inf)
        listing.refuse((terms["on_hand"] < 0) & (flags == 0), "on_hand", "0 or more, or allow backorders")

    for name in "service", "fill_rate":
        terms[name] = listing.numbers(name, share := "a share between 0 and 1, such as 0.95", default=0)
        listing.refuse(listing.is_given(name) & ((terms[name] == 0) | (terms[name] >= 1)), name, share)
    for name in "pack", "minimum", "holding_cost", "shortage_cost":
        terms[name] = listing.numbers(name, "a number, from 0", default=0)
    listing.refuse(listing.is_given("pack") & (terms["pack"] == 0), "pack", "a number above 0, or leave it empty")
    by_cost = terms["service"] + terms["fill_rate"] == 0
    is_priced = listing.is_given("holding_cost") & listing.is_given("shortage_cost")
    lacking = np.unique(listing.owners[by_cost & ~is_priced])
    listing.failures.add(lacking, f"has no target in {option('items')}. Give it a {TARGETS}.")
    listing.refuse(by_cost & (terms["holding_cost"] == 0), "holding_cost", "a cost above 0, or no order is too large")
    return terms


@np.errstate(all="ignore")
def _natural_units(panel: Panel) -> Floats:
    """What a series is ordered in if it has no pack: whole units, or three digits of small amounts with fractions."""
    digit = 10 ** (np.floor(np.log10(Scale.of(panel.values, panel.offsets).highest)) - 2)
    return np.where(panel.whole_numbers() | ~(digit > 0), 1, np.minimum(digit, 1))


def _warn_of_unknown_ids(arrivals: Listing, panel: Panel) -> None:
    """A mistyped id would have its goods ordered twice."""
    if panel.ids is not None and (arrivals.owners < 0).any():
        ids: pd.DataFrame = arrivals.table.loc[arrivals.owners < 0, list(panel.ids)]
        if len(unknown := np.flatnonzero(match_ids(ids, panel.ids) < 0)):
            warn(
                f"Left out {pluralise(len(unknown), 'row')} of {option('arrivals')} whose id is neither an item's nor "
                f"in the data, such as {Failures(ids).names(unknown[:1])[0]}."
            )
