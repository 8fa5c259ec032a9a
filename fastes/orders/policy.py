"""Choose each item's order by playing its stock forward through scenarios of demand, side by side on lanes.

In a step, what is due arrives first, and then demand is met from stock. The rest is lost or, with backorders, waits as
negative stock. An order *covers* the `review` steps from its arrival, until the next order can arrive.

With a target of service or fill rate, the order is the smallest that reaches it in the covered steps. With costs, packs
are added as long as they pay.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.jit.compiling import kernel, subroutine
from fastes.jit.lanes import WIDTH, aligned_zeros, broadcast, greatest, lane_sum, least, load, store

TERMS = np.dtype(
    [
        *((name, "f8") for name in ("on_hand", "pack", "minimum")),
        *((name, "f8") for name in ("service", "fill_rate", "holding_cost", "shortage_cost")),  # 0 if not given.
        ("lead_time", "i8"),
        ("backorders", "?"),
    ],
    align=True,
)
OUTCOME = np.dtype([(name, "f8") for name in ("order", "service", "fill_rate", "shortage", "stock", "shortage_before")])


class Workspace(NamedTuple):
    before: Floats  # By scenario: the stock just before the order arrives.
    stock: Floats  # The stock at the end of a play.
    missed: Floats  # The demand that went short in it.
    held: Floats  # By step: the mean stock at its end.
    unmet: Floats  # The mean demand that is lost in it, or still waits.
    gains: Floats  # What a larger order saves in it.

    @classmethod
    def of(cls, scenarios: int, horizon: int) -> "Workspace":
        return cls(*aligned_zeros(3 * scenarios // WIDTH).reshape(3, -1), *np.empty((3, horizon)))


@subroutine
def play(demand: Floats, due: Floats, terms: Record, order: float, space: Workspace) -> None:
    """Move the stock from `before` through these steps of demand, the first of which brings the order."""
    count, floor = len(space.stock), -np.inf if terms["backorders"] else 0.0
    for at in range(0, count, WIDTH):
        store(space.stock, at, load(space.before, at) + order)
        store(space.missed, at, broadcast(0.0))
    for t in range(len(demand)):
        held = unmet = broadcast(0.0)
        for at in range(0, count, WIDTH):
            wanted = load(demand[t], at)
            left = load(space.stock, at) + due[t] - wanted
            lacking = greatest(0.0 - left, 0.0)
            held, unmet = held + greatest(left, 0.0), unmet + lacking
            store(space.missed, at, load(space.missed, at) + least(lacking, wanted))
            store(space.stock, at, greatest(left, floor))
        space.held[t], space.unmet[t] = lane_sum(held) / count, lane_sum(unmet) / count


@subroutine
def expect(demand: Floats, due: Floats, terms: Record, order: float, space: Workspace, outcome: Record) -> None:
    """What an order leads to in these steps."""
    play(demand, due, terms, order, space)
    count, served, stock, wanted, missed = len(space.missed), 0, 0.0, broadcast(0.0), broadcast(0.0)
    for scenario in range(count):
        served += space.missed[scenario] == 0
    for at in range(0, count, WIDTH):
        missed += load(space.missed, at)
    for t in range(len(demand)):
        stock += space.held[t]
        for at in range(0, count, WIDTH):
            wanted += load(demand[t], at)
    outcome["order"], outcome["service"], outcome["stock"] = order, served / count, stock / len(demand)
    outcome["shortage"] = lane_sum(missed) / count
    outcome["fill_rate"] = 1 - lane_sum(missed) / lane_sum(wanted) if served < count else 1.0


@subroutine
def gain(demand: Floats, due: Floats, terms: Record, review: int, less: float, more: float, space: Workspace) -> float:
    """What it saves to order `more` in place of `less`.

    After the covered steps only a loss counts, such as that of a dying item, since a later order could have any gain.
    And where sales are lost, the next order is placed before it is known what this one leaves over. It cannot make up
    for that, so what is left over costs one more step of holding, and saves nothing there.
    """
    play(demand, due, terms, less, space)
    blind = review if terms["lead_time"] > 0 and not terms["backorders"] else -1
    for t in range(len(demand)):
        space.gains[t] = terms["holding_cost"] * space.held[t] + terms["shortage_cost"] * space.unmet[t] * (t != blind)
    play(demand, due, terms, more, space)
    total = 0.0
    for t in range(len(demand)):
        space.gains[t] -= terms["holding_cost"] * space.held[t] + terms["shortage_cost"] * space.unmet[t] * (t != blind)
        total += space.gains[t] if t < review else least(space.gains[t], 0.0)
    return total


@subroutine
def fewest_packs(
    demand: Floats,
    due: Floats,
    terms: Record,
    review: int,
    enough: float,
    stride: float,
    space: Workspace,
    tried: Record,
) -> float:
    """The fewest that reach the target, or after which another does not pay.

    It goes down from `enough` in strides that double, and bisects once it has gone too far.
    """
    too_few, pack = -1.0, terms["pack"]
    while enough - too_few > 1:
        packs, stride = greatest(np.floor((too_few + enough) / 2), enough - stride), 2 * stride
        if terms["service"] + terms["fill_rate"] > 0:
            expect(demand[:review], due, terms, packs * pack, space, tried)
            suffices = tried["service"] >= terms["service"] and tried["fill_rate"] >= terms["fill_rate"]
        else:
            suffices = gain(demand, due, terms, review, packs * pack, (packs + 1) * pack, space) <= 0
        too_few, enough = (too_few, packs) if suffices else (packs, enough)
    return enough


@kernel
def choose_orders(
    demands: Floats,  # By step and scenario. Item `i` has the steps from `offsets[i]` to `offsets[i + 1]`.
    offsets: Ints,
    dues: Floats,  # By item and step.
    all_terms: Records,
    most_packs: Floats,  # By item: so many are enough in every scenario.
    review: int,
    outcomes: Records,
    space: Workspace,
) -> None:
    for i in range(len(all_terms)):
        terms, outcome, demand, due = all_terms[i], outcomes[i], demands[offsets[i] : offsets[i + 1]], dues[i]
        lead, pack, has_target = terms["lead_time"], terms["pack"], terms["service"] + terms["fill_rate"] > 0
        for at in range(0, len(space.before), WIDTH):
            store(space.before, at, broadcast(terms["on_hand"]))
        play(demand[:lead], due, terms, 0.0, space)
        missed = broadcast(0.0)
        for at in range(0, len(space.before), WIDTH):
            store(space.before, at, load(space.stock, at))
            missed += load(space.missed, at)
        outcome["shortage_before"] = lane_sum(missed) / len(space.before)
        demand, due = demand[lead:], due[lead:]

        packs = fewest_packs(demand[: review + 1], due, terms, review, most_packs[i], np.inf, space, outcome)
        if not has_target:  # The later steps take longer to play, and can only lower the order, seldom by much.
            packs = fewest_packs(demand, due, terms, review, packs, 1.0, space, outcome)
        order, smallest = packs * pack, np.ceil(terms["minimum"] / pack - 1e-9) * pack
        if 0 < order < smallest:
            order = smallest if has_target or gain(demand, due, terms, review, 0.0, smallest, space) > 0 else 0.0
        expect(demand[:review], due, terms, order, space, outcome)
