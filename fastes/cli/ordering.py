"""The command `orders`: forecast the sales, and write the list of what to order."""

import re
import warnings

import numpy as np
import pandas as pd

import fastes
from fastes.base.checks import LONGEST_HORIZON, whole_number
from fastes.base.display import pluralise
from fastes.cli import outputs
from fastes.cli.inputs import JOINT, FileData, Options
from fastes.cli.keywords import read_inputs, read_listing
from fastes.cli.process import say
from fastes.data.ids import match_ids
from fastes.data.panel import view_as_panel
from fastes.files.cells import fold
from fastes.files.item_lists import ARRIVALS, ITEMS
from fastes.orders.items import usual_horizon

DAYS = {"day": 1, "week": 7, "month": 30.44}
SLACK = 0.05  # Of a step. So 31 days are a month, and not two.
ON_ORDER = r"((qty|quantity|units|stock).)?(on.?order|in.?transit)(.(qty|quantity|units))?"
DECIMALS = {"service": 3, "fill_rate": 3, "shortage": 2, "stock": 2, "shortage_before": 2}


def orders(data: FileData, options: Options) -> None:
    keywords = read_inputs(data, options)
    review = whole_number("review", keywords.pop("review", 1), most=LONGEST_HORIZON)
    items, headers = read_listing(data, keywords.pop("items"), ITEMS, ["lead_time", "on_hand"])
    if unit := re.search("|".join(DAYS), headers["lead_time"]):
        items["lead_time"] = _in_steps(items["lead_time"], unit[0], data)
    arrivals = None
    if "arrivals" in keywords:
        arrivals = read_listing(data, keywords.pop("arrivals"), ARRIVALS, ["quantity", "ds"])[0]
        arrivals = arrivals[[*data.ids, "ds", "quantity"]].rename(columns={"ds": data.time})
    else:
        _refuse_undated_orders(items)

    # Regressors need a plan for every step, so then none is asked for beyond the review.
    keywords.setdefault("horizon", usual_horizon(items, review, may_linger="regressors" not in keywords))
    with warnings.catch_warnings():  # A series that fails matters only if it is an item, and then it fails again.
        warnings.simplefilter("ignore", fastes.SeriesWarning)
        result = data.run(fastes.forecast, keywords | {"level": None}, {}).result
    found = result.orders(items, arrivals, review, n_jobs=keywords.get("n_jobs"))
    _say_notes(found, result, data.ids)
    table = _buyers_list(found, items, data.ids)
    outputs.save(table, data.wanted.output)
    if data.wanted.shows_table:
        outputs.show(table)


def _in_steps(lead_times: pd.Series, unit: str, data: FileData) -> pd.Series:
    """Lead times whose header names their unit, in steps of the data. Part of a step counts as a whole one."""
    panel = view_as_panel(data.table, **data.source.column_keywords(data.ids, data.time, data.target))
    panel.failures.require_any()
    if not panel.calendar.has_dates:
        say(f"The data has no dates, so each of its steps was taken for a {unit} of lead time.")
        return lead_times
    calendar = panel.calendar[np.flatnonzero(panel.failures.ok)]
    days, in_a_week = calendar.seconds() / 86_400, np.rint(calendar.steps_per_year() * 7 / 365.25)
    per_day = np.where((days <= 1) & (in_a_week > 0), in_a_week / 7, 1 / days)  # Closed days pass too.
    if 0.99 < (steps := DAYS[unit] * np.median(per_day)) < 1.01:
        return lead_times
    say(f"Converted the lead times from calendar {unit}s to steps of the data, rounding up.")
    exact = pd.to_numeric(lead_times, errors="coerce") * steps
    return lead_times.mask(exact >= 0, np.ceil(exact - SLACK * exact.clip(upper=1)))


def _refuse_undated_orders(items: pd.DataFrame) -> None:
    """What is on order would be ordered again."""
    for name in (name for name in items if re.fullmatch(ON_ORDER, fold(name))):
        if items[name].astype("string").str.contains("[1-9]").any():
            raise ValueError(
                f"--items has the column {name!r}, but what is on order counts only with the date that it is due. "
                "List it in --arrivals, or remove the column."
            )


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
