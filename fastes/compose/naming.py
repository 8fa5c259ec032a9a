"""A method under its name, which its summary shows."""

from dataclasses import dataclass
from typing import Any

from fastes.data.panel import Panel
from fastes.results.method import Fitted, Method, Options, Wrapper


def named(name: str, method: Method, panel: Panel, options: Options) -> Fitted:
    return Named(method(panel, options), name)


@dataclass(frozen=True)
class Named(Wrapper):
    name: str

    def details(self) -> dict[str, Any]:
        return {"method": self.name, **self.inner.details()}
