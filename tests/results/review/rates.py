"""Print the share of steady series that get a row, and of planted faults that get their flag."""

import pandas as pd
from planted import PLANTS, STEADY, exceptions_of, plant, steady

EACH = 40


def rates(kind, calendar):
    count = EACH * len(PLANTS)
    quiet = exceptions_of(*steady(kind, calendar, count))
    dates, y = steady(kind, calendar, 2 * count, seed=1)
    flags = [plant(what, y[EACH * k : EACH * (k + 1)], calendar) for k, what in enumerate(PLANTS)]
    table = exceptions_of(dates, y).dropna()
    hits = [((table.unique_id // EACH == k) & (table.flag == flag)).sum() / EACH for k, flag in enumerate(flags)]
    return {"false alarms": len(quiet) / count, **dict(zip(PLANTS, hits, strict=True))}


if __name__ == "__main__":
    found = pd.DataFrame({case: rates(*case) for case in STEADY}).T
    print((100 * found).round(1).to_string())
    print((100 * found.groupby(level=0, sort=False).mean()).round(1).to_string())
