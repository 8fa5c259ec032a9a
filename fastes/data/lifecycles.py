"""The table of `lifecycle=`, and the rows that a new item borrows from the item that it is like, its donor.

Before its launch such an item gets a row for each of the donor's dates. The row has the donor's regressors, a value of
zero, and two marks: that it is borrowed, and the value that is lent. So results show what the item really sold, while
`combinations.lifecycle` gives a method the joined history. A donor may lie in another part of the table, so the donors'
rows are among the table's facts.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, Table
from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.base.errors import invalid, option
from fastes.base.parts import InMemory, Parts
from fastes.data.calendars.times import TimeType, as_times
from fastes.data.dataframes import as_table, column_names, long_table
from fastes.data.failures import Failures
from fastes.data.ids import match_ids
from fastes.data.listings import Listing
from fastes.data.placement import AHEAD
from fastes.data.reading import Reading
from fastes.data.rows import Names

COLUMNS = "start", "end", "like", "scale"
BORROWED, LENT = "(borrowed)", "(lent)"
NEVER = np.iinfo(np.int64).max  # In place of a time or a row.
# A row to be borrowed: for which item, on which of the donors' dates, the donors' row to copy, and the value lent.
LOAN = np.dtype([("item", "i8"), ("date", "i8"), ("source", "i8"), ("value", "f8")])


class Donors(NamedTuple):
    rows: pd.DataFrame  # Then one more of any series, as a pattern for the items that lack a donor.
    dates: pd.Series  # The table's, by their ticks, in order.
    has_rows: Mask  # By item.


@dataclass(frozen=True, eq=False)
class Lifecycle:
    table: pd.DataFrame
    names: Names

    @classmethod
    def of(cls, table: Table, names: Names) -> "Lifecycle":
        rows = as_table(table)
        if not isinstance(rows, pd.DataFrame) or not {"start", "end", "like"} & set(rows):
            raise invalid("lifecycle", "must be a table with the ids, and any of the columns start, end and like.")
        dated = rows.select_dtypes(["datetime", "datetimetz"]).columns.difference([*COLUMNS, *names.keys], sort=False)
        if len(dated) and (lacking := [name for name in ("start", "end") if name not in rows]):
            advice = f"Name it {' or '.join(lacking)}, or drop it."
            raise invalid("lifecycle", f"has dates under {dated[0]!r}, which it would ignore. {advice}")
        return cls(rows, names)

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row for each id. One that is repeated fails later, as a series."""
        keys = self.names.keys
        return long_table(self.table, keys, option("lifecycle")).drop_duplicates(keys).reset_index(drop=True)

    @cached_property
    def likes(self) -> pd.DataFrame:
        """The ids of each item's donor. With several id columns, a cell is a tuple, or else replaces the last."""
        keys, likes = self.names.keys, []
        cells = self.items.get("like", [None] * len(self.items))
        for own, like in zip(self.items[keys].itertuples(index=False), cells, strict=True):
            if isinstance(like, float) and like.is_integer():  # Empty cells turn a column of whole numbers to floats.
                like = int(like)
            likes.append(like if isinstance(like, tuple) and len(like) == len(keys) else (*own[:-1], like))
        return pd.DataFrame(likes, columns=keys, dtype=object)

    def find_donors(self, tables: Parts[Data]) -> Donors | None:
        """None if no item can be new to the data."""
        if "like" not in self.table and not ("start" in self.table and tables.any(self._has_ids)):
            return None
        rows, patterns, dates, has_rows = zip(*tables.gather(self._survey), strict=True)
        dated = pd.concat(dates).groupby(level=0).agg({"time": "first", "count": "sum"})
        usual = dated["count"].median()  # The table does not end at a mistyped date, or at a few early orders.
        last = dated.index[dated["count"] >= max(AHEAD * usual, min(usual, 2))].max()
        rows = pd.concat([*rows, patterns[0]], ignore_index=True)
        return Donors(rows, dated.loc[:last, "time"], np.any(has_rows, axis=0))

    def lend(self, data: Data, reading: Reading, donors: Donors | None, adds_items: bool) -> tuple[Data, Reading]:
        """The data with the borrowed rows, and how to read it. `adds_items` brings in the items that it lacks."""
        if not (donors := donors or self.find_donors(InMemory([data]))) or donors.dates.empty:
            return data, reading
        table, keys = self._long(data), self.names.keys
        owners, times = match_ids(table[keys], self.items[keys]), as_times(table[self.names.time], self.names.time)
        starts, ends = self._ticks("start", times.type), self._ticks("end", times.type)
        values = self._values(table)
        first_values = self._least(times.utc, owners, ~np.isnan(values))
        launches = np.where(
            starts < NEVER, np.maximum(starts, first_values), self._least(times.utc, owners, values > 0)
        )
        is_announced = (starts < NEVER) | self.likes[keys[-1]].notna().to_numpy()
        is_new = is_announced & (first_values == NEVER) & (ends > donors.dates.index[-1])
        loans = self._loans(donors, launches, ends, is_new, reading.gaps == "zero")

        # An item with no rows at all goes into the part that has its donor.
        is_added, own_rows = is_new & ~donors.has_rows & adds_items, self._least(np.arange(len(table)), owners, True)
        is_here = match_ids(donors.rows[keys], table[keys].drop_duplicates()) >= 0
        loans = loans[(own_rows[loans["item"]] < NEVER) | (is_added[loans["item"]] & is_here[loans["source"]])]
        table, new_ids = _with_new_ids(table, self.items.loc[is_added, keys])
        if not len(loans):
            return table, reading

        # Those with rows keep their own groups, and the others take their donor's.
        groups = [name for name in table if name not in (*self.names[1:], *reading.covariates, *reading.marks)]
        of_added, of_others = loans[is_added[loans["item"]]], loans[~is_added[loans["item"]]]
        last_borrowed = np.full(len(self.items) + 1, -NEVER)  # The last is for the rows of other series.
        np.maximum.at(last_borrowed, loans["item"], donors.dates.index[loans["date"]].to_numpy())
        parts = [
            table[times.utc > last_borrowed[owners]],
            self._borrowed_rows(donors, of_added, new_ids.loc[of_added["item"]]),
            self._borrowed_rows(donors, of_others, table[groups].take(own_rows[of_others["item"]])),
        ]
        joined = pd.concat([part for part in parts if len(part)], ignore_index=True)
        return joined, replace(reading, marks=(*reading.marks, BORROWED, LENT))

    def _loans(self, donors: Donors, launches: Ints, ends: Ints, is_new: Mask, absent_is_zero: bool) -> Records:
        """A new item that lacks a donor gets one row with no value, so that it is listed among the failures."""
        dates, pattern = donors.dates.index.to_numpy(), len(donors.rows) - 1
        items, rows = self._donors_rows(donors, is_new)
        latest = np.maximum.accumulate(np.where(rows >= 0, np.arange(len(dates)), -1), axis=1)
        # A date that the donor lacks is filled if it stands for zero, or if it would leave a gap before the launch.
        is_filled = (latest >= 0) & (absent_is_zero | (latest == latest[:, -1:]))
        places, days = np.nonzero(((rows >= 0) | is_filled) & (dates < launches[items, None]))

        loans = np.empty(len(places), LOAN)
        loans["item"], loans["date"], loans["source"] = items[places], days, rows[places, latest[places, days]]
        loans["value"] = self._values(donors.rows)[loans["source"]]
        loans["value"][rows[places, days] < 0] = 0 if absent_is_zero else np.nan
        donor_ends = np.append(ends, NEVER)[match_ids(self.likes, self.items[self.names.keys])]
        loans["value"][(dates[days] > donor_ends[loans["item"]]) | (loans["source"] == pattern)] = np.nan
        return loans

    def _donors_rows(self, donors: Donors, is_new: Mask) -> tuple[Ints, Ints]:
        """The items that borrow, and for each of them and each date, its donor's row or -1."""
        keys, known = self.names.keys, donors.rows[:-1]
        distinct = known[keys].drop_duplicates()
        rows, donor_of = np.full((len(distinct) + 1, len(donors.dates)), -1), np.full(len(is_new), -1)
        rows[-1, -1] = len(known)  # For those that have no donor: the pattern, on the last date.
        if len(known):
            dates = donors.dates.index.get_indexer(as_times(known[self.names.time], None).utc)
            rows[match_ids(known[keys], distinct)[dates >= 0], dates[dates >= 0]] = np.flatnonzero(dates >= 0)
            donor_of = match_ids(self.likes, distinct)
        items = np.flatnonzero((donor_of >= 0) | is_new)
        return items, rows[donor_of[items]]

    def _borrowed_rows(self, donors: Donors, loans: Records, labels: pd.DataFrame) -> pd.DataFrame:
        rows = donors.rows.take(loans["source"]).reset_index(drop=True)
        rows[list(labels)] = labels.reset_index(drop=True)
        rows[self.names.time], rows[self.names.target] = donors.dates.take(loans["date"]).array, 0
        rows[BORROWED], rows[LENT] = 1.0, loans["value"]
        return rows

    def _survey(self, data: Data) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, Mask]:
        table, keys = self._long(data), self.names.keys
        times, ids = as_times(table[self.names.time], self.names.time), table[keys].drop_duplicates()
        known = ~np.isnan(self._values(table)) & (True if times.unknown is None else ~times.unknown)
        ticks, firsts, counts = np.unique(times.utc[known], return_index=True, return_counts=True)
        dates = pd.DataFrame({"time": table[self.names.time][known].take(firsts).array, "count": counts}, ticks)
        is_donor = np.isin(match_ids(table[keys], ids), match_ids(self.likes.dropna(), ids))
        return table[is_donor & known], table[:1], dates, match_ids(self.items[keys], ids) >= 0

    def _has_ids(self, data: Data) -> bool:
        return {*self.names.keys, self.names.time, self.names.target} <= set(column_names(data))

    def _long(self, data: Data) -> pd.DataFrame:
        advice = f"An item can be like another in {option('lifecycle')} only if the data is a long table with ids."
        return long_table(data, [*self.names.keys, self.names.time, self.names.target], "The data", advice)

    def _values(self, table: pd.DataFrame) -> Floats:
        values = pd.to_numeric(table[self.names.target], errors="coerce").to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)

    def _ticks(self, column: str, kind: TimeType) -> Ints:
        """Each item's date. A cell that holds none fails its series later."""
        listing = Listing.of(self.items, "lifecycle", [], Failures(self.items[self.names.keys]))
        (rows, times), ticks = listing.times(column, kind), np.full(len(self.items), NEVER)
        ticks[rows] = times.utc
        return ticks

    def _least(self, numbers: Ints, owners: Ints, chosen: Mask | bool) -> Ints:
        """Over each item's chosen rows."""
        least, chosen = np.full(len(self.items), NEVER), chosen & (owners >= 0)
        np.minimum.at(least, owners[chosen], numbers[chosen])
        return least


def _with_new_ids(table: pd.DataFrame, ids: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both with the same types of id."""
    table, ids = table.copy(deep=False), ids.copy()
    for name in ids:
        column, is_coded = table[name], isinstance(table[name].dtype, pd.CategoricalDtype)
        try:
            cells = ids[name].astype(column.cat.categories.dtype if is_coded else column.dtype)
        except (TypeError, ValueError):
            raise invalid("lifecycle", f"has a new id that is not of the data's type, {column.dtype}.") from None
        if is_coded:
            table[name] = column.cat.add_categories(pd.Index(cells).difference(column.cat.categories))
        ids[name] = cells.astype(table[name].dtype)
    return table, ids
