"""The mean of several methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats
from fastes.data.panel import Panel
from fastes.results.anomalies import Anomalies
from fastes.results.averaging import Average
from fastes.results.method import Explained, Fitted, Method, Options


def fit_mean(methods: list[Method], panel: Panel, options: Options) -> Fitted:
    """A series that fails in one method fails."""
    return MeanOfMethods(panel.lengths, [method(panel, options) for method in methods])


@dataclass(frozen=True)
class MeanOfMethods(Average):
    fitted: list[Fitted]

    @property
    def parts(self) -> Sequence[Fitted]:
        return self.fitted

    @property
    def weights(self) -> Floats:
        return np.full((len(self.fitted), len(self.lengths)), 1 / len(self.fitted))

    def anomalies(self) -> Anomalies:
        """Those that any of the methods left out."""
        joined = Anomalies(*map(np.concatenate, zip(*(part.anomalies() for part in self.fitted), strict=True)))
        return joined.only(np.unique(joined[:2], axis=1, return_index=True)[1])

    def explained(self) -> Explained | None:
        return next(filter(None, (part.explained() for part in self.fitted)), None)

    def details(self) -> dict[str, Any]:
        names, reason = np.full((2, len(self.lengths)), "", object)
        periods = np.zeros(len(self.lengths), np.int64)
        for place, part in enumerate(each.details() for each in self.fitted):
            names += " + " * bool(place) + part["method"]
            reason = np.where(reason != "", reason, part.get("reason", ""))
            periods = np.maximum(periods, part["period"])
        return {"reason": reason, "method": names, "period": periods}
