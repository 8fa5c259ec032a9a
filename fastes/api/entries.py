"""The methods that a backtest compares, each under its name and with its own options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from fastes.api.configured import Configured, winners
from fastes.api.registry import (
    MethodChoice,
    as_method,
    check_averaging,
    method_name,
    parts_of,
    resolved,
    with_ar,
    with_drivers,
    with_hierarchy,
)
from fastes.base.errors import OptionError, invalid, option, worded
from fastes.compose.effects.drivers import Drivers
from fastes.compose.hierarchy.levels import Levels, as_levels
from fastes.data import whole
from fastes.results.limits import Limits
from fastes.results.method import Method, Options, as_periods

Choice: TypeAlias = "MethodChoice | Mapping[str, Any]"  # A mapping holds options of `forecast`.
DRIVERS = "regressors", "holidays", "events", "exclude", "pool"


@dataclass(frozen=True)
class Entry:
    choice: MethodChoice
    settings: Options
    limits: Limits
    drivers: Drivers
    ar: int
    levels: Levels

    def method(self) -> Method:
        reconciled = with_hierarchy(with_ar(as_method(self.choice), self.ar), self.levels)
        return with_drivers(reconciled, self.choice, self.drivers)


def entries_of(methods: Any, horizon: int, n_jobs: int | None, **shared: Any) -> dict[str, Entry]:
    """`shared` are the backtest's options that a method may also set for itself."""
    given = _named(methods, list(shared))
    inheriting = [choice for choice, own in given.values() if not own.keys() & {"window", "weights"}]
    check_averaging(inheriting, shared["window"], shared["weights"])
    entries, usual = {}, Drivers.of(*(shared[name] for name in DRIVERS))
    for name, (choice, own) in given.items():
        check_averaging(choice, own.get("window"), own.get("weights"))
        each: dict[str, Any] = (
            shared | ({"window": None, "weights": None} if own.keys() & {"window", "weights"} else {}) | own
        )
        drivers = Drivers.of(*(each[name] for name in DRIVERS)) if own.keys() & DRIVERS else usual
        if not drivers.given and any(isinstance(part, Configured) and part.needs_drivers for part in parts_of(choice)):
            raise invalid(
                "methods",
                f"has {name!r}, which was made with regressors, holidays, events, exclude or pool. "
                "Pass the same to backtest, so that their effects are estimated in each window.",
            )
        settings = Options(horizon, as_periods(each["period"]), n_jobs, each["window"], each["weights"])
        limits, levels = Limits.of(each["lower"], each["upper"]), as_levels(each["hierarchy"])
        if levels and whole.current() is not None:
            raise invalid("methods", f"gives {name!r} a hierarchy, which needs all series in memory. Load the table.")
        entries[name] = Entry(choice, settings, limits, drivers, each["ar"], levels)
    return entries


def _named(methods: Any, allowed: list[str]) -> dict[str, tuple[MethodChoice, dict[str, Any]]]:
    if isinstance(methods, Mapping):
        count, named = len(methods), {str(name): _with_options(each, allowed) for name, each in methods.items()}
    else:
        listed = [
            _with_options(each, allowed) for each in (methods if isinstance(methods, list | tuple) else [methods])
        ]
        count, named = len(listed), {method_name(choice): (choice, own) for choice, own in listed}
    if not named or len(named) < count:
        advice = worded(' Name them in a dict: {"mine": function}.', command="")
        raise invalid("methods", f"must have distinct names, and at least one.{advice}")
    return named


def _with_options(choice: Any, allowed: list[str]) -> tuple[MethodChoice, dict[str, Any]]:
    if not isinstance(choice, Mapping):
        return resolved(choice), {}
    own, keys = dict(choice), ["method", "params", *allowed]
    if unknown := [key for key in own if key not in keys]:
        raise invalid(
            "methods",
            f"has the option {unknown[0]!r}, but a method can set only {', '.join(keys)}. "
            'For a model\'s own settings, pass functools.partial(fastes.holt_winters, seasonal="mul") or the like.',
        )
    if (params := own.pop("params", None)) is None:
        return resolved(own.pop("method", "blend")), own
    if "method" in own:
        raise OptionError(f"Pass either {option('params')} or {option('method')}, not both.", "params")
    return winners(params, as_method("blend")), own
