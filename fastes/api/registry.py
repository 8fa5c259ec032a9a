"""From what a user calls a method to the method itself."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from fastes.api.configured import Configured, configured
from fastes.base.arguments import FilePath, Table, Weights
from fastes.base.checks import whole_number
from fastes.base.errors import OptionError, option
from fastes.compose.autoregression import corrected
from fastes.compose.average import average
from fastes.compose.effects.drivers import Drivers
from fastes.compose.effects.method import with_effects
from fastes.compose.hierarchy.levels import Levels
from fastes.compose.hierarchy.method import reconciled
from fastes.compose.naming import named
from fastes.methods import outside
from fastes.methods.baselines import method as baselines
from fastes.methods.blend.method import blend
from fastes.methods.croston import method as intermittent
from fastes.methods.ets import method as fitted
from fastes.methods.ets.fit import Fit
from fastes.methods.theta.method import theta
from fastes.results.method import Method

if TYPE_CHECKING:
    from fastes.search.result import Search

HIGHEST_AR = 60  # A year of weeks, with room to spare.

METHODS: dict[str, Method] = {
    "blend": partial(with_effects, blend, Drivers(), True, False),
    "ets": fitted.ets,
    "ses": fitted.ses,
    "holt": fitted.holt,
    "holt_winters": fitted.holt_winters,
    "naive": baselines.naive,
    "seasonal_naive": baselines.seasonal_naive,
    "mean": baselines.mean,
    "drift": baselines.drift,
    "moving_average": baselines.moving_average,
    "croston": intermittent.croston,
    "sba": intermittent.sba,
    "tsb": intermittent.tsb,
    "theta": theta,
    "statsmodels": outside.statsmodels,
}
Model: TypeAlias = "Fit | Search | Table | FilePath | Configured"
MethodChoice: TypeAlias = "str | Callable[..., Any] | Model | Sequence[MethodChoice]"


def resolved(method: MethodChoice) -> MethodChoice:
    """With each fit, fitting verb, search or table as a `Configured`. The other functions here take the result."""
    if isinstance(method, list | tuple):
        return list(map(resolved, method))
    return configured(method, as_method("blend")) or method


def method_name(method: MethodChoice) -> str:
    if isinstance(method, list | tuple):
        return "+".join(map(method_name, method))
    if isinstance(method, Configured):
        return method.name
    return method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__).strip("<>")


def parts_of(method: MethodChoice) -> list[MethodChoice]:
    """The methods that it averages."""
    return [part for each in method for part in parts_of(each)] if isinstance(method, list | tuple) else [method]


def as_method(method: MethodChoice) -> Method:
    """A name, a function of a series and a horizon, a configured model, or a list of those to average."""
    if isinstance(method, Configured):
        return method.method
    if isinstance(method, list | tuple) and method:
        return partial(average, list(map(as_method, method))) if len(method) > 1 else as_method(method[0])
    if callable(method):
        return partial(named, name := method_name(method), partial(outside.from_function, method, name))
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(
            f"A method is one of {', '.join(METHODS)}, a function, a fit, a search or its saved table, "
            f"or a list of them; not {method!r}."
        )
    return partial(named, method, METHODS[method])


def check_averaging(method: MethodChoice, window: int | None, weights: Weights | None) -> None:
    if (window is not None or weights is not None) and "moving_average" not in parts_of(method):
        raise OptionError(
            f"{option('window')} and {option('weights')} belong to {option('method', 'moving_average')}.", "window"
        )


def with_ar(method: Method, ar: int) -> Method:
    return partial(corrected, method, ar) if (ar := whole_number("ar", ar, 0, HIGHEST_AR)) else method


def with_hierarchy(method: Method, levels: Levels) -> Method:
    return partial(reconciled, method, levels) if levels else method


def with_drivers(method: Method, choice: "MethodChoice | None", drivers: Drivers) -> Method:
    """`choice` is what the user called the method. The blend's calendar is estimated together with the drivers."""
    if not drivers.given:
        return method
    fill = choice is not None and any(callable(part) or part == "statsmodels" for part in parts_of(choice))
    return partial(with_effects, method, drivers, choice is not None and parts_of(choice) == ["blend"], fill)
