"""A method under its name, which its summary shows."""

from dataclasses import dataclass
from typing import Any

from fastes.base.arrays import Floats, Mask
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.results.distribution import Distribution
from fastes.results.method import Explained, Fitted, Method, Options, Places


def named(name: str, method: Method, panel: Panel, options: Options) -> Fitted:
    return Named(name, method(panel, options))


@dataclass(frozen=True)
class Named(Fitted):
    name: str
    inner: Fitted

    def predict(self, future: Future) -> Distribution:
        return self.inner.predict(future)

    def one_step(self, chosen: Mask) -> Floats:
        return self.inner.one_step(chosen)

    def outliers(self) -> Places:
        return self.inner.outliers()

    def explained(self) -> Explained | None:
        return self.inner.explained()

    def details(self) -> dict[str, Any]:
        return {"method": self.name, **self.inner.details()}
