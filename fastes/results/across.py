"""The distribution of sums across series, whose errors run together."""

import numpy as np

from fastes.data.addition import add_rows
from fastes.data.groups import Grouping
from fastes.data.panel import Panel
from fastes.data.summing import Timeline
from fastes.results.distribution import Normal
from fastes.results.limits import Limited


def sums_of(panel: Panel, members: Limited, grouping: Grouping) -> Limited:
    lags = Timeline.of(panel).lags
    groups = np.where(panel.failures.ok & (lags == 0), grouping.of_series, -1)

    def add(rows: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(grouping), rows.shape[1]))
        add_rows(rows.astype(float), groups, sums=sums)
        return sums

    d = members.deviations
    v = 0.8 * add(d**2) + 0.2 * add(d) ** 2
    r = add(members.responses) / np.maximum(add(np.ones((len(panel), 1))), 1)
    return Limited(Normal(add(members.mean), v, r), add(members.lower), None, whole=np.zeros(len(grouping), bool))
