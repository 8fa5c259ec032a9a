"""The command `orders`: forecast the sales, and write the list of what to order."""

import re

import numpy as np
import pandas as pd

import fastes
from fastes.base.checks import LONGEST_HORIZON, whole_number
from fastes.base.display import pluralise
from fastes.cli import outputs
from fastes.cli.inputs import JOINT, InputData, Options
from fastes.cli.keywords import read_inputs, read_listing
from fastes.cli.process import plain_warnings, say
from fastes.data.ids import match_ids
from fastes.files.item_lists import ARRIVALS, ITEMS
from fastes.orders.items import usual_horizon

DAYS = {"day": 1, "week": 7, "month": 30.44}
DECIMALS = {"service": 3, "fill_rate": 3, "shortage": 2, "stock": 2}


def orders(data: InputData, options: Options) -> None:
    keywords = read_inputs(data, options)
    review = whole_number("review", keywords.pop("review", 1), most=LONGEST_HORIZON)
    items, headers = read_listing(data, keywords.pop("items"), ITEMS, ["lead_time", "on_hand"])
    if unit := re.search("|".join(DAYS), headers["lead_time"]):
        items["lead_time"] = _in_steps(items["lead_time"], unit[0], data)
    arrivals = None
    if "arrivals" in keywords:
        arrivals = read_listing(data, keywords.pop("arrivals"), ARRIVALS, ["quantity", "ds"])[0]
        arrivals = arrivals[[*data.ids, "ds", "quantity"]].rename(columns={"ds": data.time})

    # Regressors need a plan for every step, so then none is asked for beyond the review.
    keywords.setdefault("horizon", usual_horizon(items, review, may_linger="regressors" not in keywords))
    with plain_warnings():  # A series that fails matters only if it is an item, and then it fails again.
        result = data.run(fastes.forecast, keywords | {"level": None}, {}).result
    found = result.orders(items, arrivals, review, n_jobs=keywords.get("n_jobs"))
    _say_notes(found, result, data.ids)
    table = _buyers_list(found, items, data.ids)
    outputs.save(table, data.wanted.output)
    if data.wanted.shows_table:
        outputs.show(table)


def _in_steps(lead_times: pd.Series, unit: str, data: InputData) -> pd.Series:
    """Lead times whose header names their unit, in steps of the data. Part of a step counts as a whole one."""
    dates = pd.concat(data.column_parts(data.time)).drop_duplicates().sort_values()
    if dates.dtype.kind != "M" or len(dates) < 2:
        return lead_times
    steps = DAYS[unit] / (dates.diff().median() / pd.Timedelta(days=1))
    if 0.9 < steps < 1.1:  # Months differ in length.
        return lead_times
    say(f"Converted the lead times from {unit}s to steps of the data, rounding up.")
    numbers = pd.to_numeric(lead_times, errors="coerce")
    return lead_times.mask(numbers >= 0, np.ceil((numbers * steps).round(6)))


def _say_notes(found: pd.DataFrame, result: "fastes.Forecast", ids: list[str]) -> None:
    say(f"Order {(found['order'] > 0).sum():,} of {pluralise(len(found), 'item')}.")
    if len(doubts := found.loc[found["status"] == "doubtful", "reason"]):
        say(f"{pluralise(len(doubts), 'item')} got a doubtful order: {doubts.mode()[0]}")
    if ids and (unlisted := int((match_ids(result.summary[ids], found[ids]) < 0).sum())):
        say(f"Left out {pluralise(unlisted, 'series')} of the data that --items does not list.")


def _buyers_list(found: pd.DataFrame, items: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """With the items' own further columns, such as a description or a supplier, and with no idle digits."""
    further = [name for name in items if name not in (*ITEMS, *found)]
    own = (items.drop_duplicates(ids) if ids else items)[[*further, "on_hand"]].reset_index(drop=True)
    unsplit = [name for name in ids if not set(name.split(JOINT)) <= set(further)]
    table = pd.concat([found[unsplit], own, found.drop(columns=ids).round(DECIMALS)], axis=1)
    table["on_hand"] = pd.to_numeric(table["on_hand"], errors="coerce")
    for name in "on_hand", "order":
        table[name] = table[name].round(9).convert_dtypes()
    return table
