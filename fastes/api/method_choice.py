"""From what a user passes as `method` to the method itself: a name, a function, a fit, a search, or a list of them."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd

from fastes.api import fitting
from fastes.api.fitting import Fit
from fastes.base.arguments import FilePath, Table, Weights
from fastes.base.errors import choose_wording, invalid
from fastes.combinations.average import fit_mean
from fastes.combinations.saved_sets import fit_saved_sets
from fastes.data.dataframes import as_table, column_names
from fastes.data.panel import Panel
from fastes.effects.drivers import Drivers
from fastes.effects.hours import with_daily_view
from fastes.effects.wrapping import with_effects
from fastes.methods import baseline_methods as baselines
from fastes.methods import croston_methods, outside
from fastes.methods.blend.method import blend
from fastes.methods.ets import fitted_ets
from fastes.methods.ets.box_cox import Transform
from fastes.methods.ets.candidate_models import CandidateModels, list_candidates
from fastes.methods.ets.fitted_ets import FittedETS
from fastes.methods.theta_method import theta
from fastes.results.method import Fitted, Method, Options, fit_under_name
from fastes.smoothing.initial_states import as_initialisation
from fastes.smoothing.model import PARAMETERS
from fastes.smoothing.model_checks import check_runnable, name_search_table

if TYPE_CHECKING:
    from fastes.api.searching import Search

METHODS: dict[str, Method] = {
    "blend": partial(with_effects, partial(with_daily_view, blend), drivers=Drivers(), calendar=True),
    "ets": fitted_ets.ets,
    "ses": fitted_ets.ses,
    "holt": fitted_ets.holt,
    "holt_winters": fitted_ets.holt_winters,
    "naive": baselines.naive,
    "seasonal_naive": baselines.seasonal_naive,
    "mean": baselines.mean,
    "drift": baselines.drift,
    "moving_average": baselines.moving_average,
    "croston": croston_methods.croston,
    "sba": croston_methods.sba,
    "tsb": croston_methods.tsb,
    "theta": theta,
    "statsmodels": outside.statsmodels,
}
FITTING_FUNCTIONS = fitting.ses, fitting.holt, fitting.holt_winters, fitting.ets
Params: TypeAlias = "Table | Mapping[str, Any] | Search | FilePath"
MethodChoice: TypeAlias = "str | Callable[..., Any] | Fit | Params | NamedMethod | Sequence[MethodChoice]"


@dataclass(frozen=True)
class NamedMethod:
    name: str
    kind: Literal["built-in", "function", "model", "params", "mean"]
    fit: Method
    needs_drivers: bool = False  # Whether its settings were chosen for data without its effects.
    averaged: tuple["NamedMethod", ...] = ()

    @property
    def members(self) -> list["NamedMethod"]:
        """Itself, or all the methods of which it is the mean."""
        return [member for each in self.averaged for member in each.members] or [self]

    @property
    def is_blend(self) -> bool:
        return (self.kind, self.name) == ("built-in", "blend")

    @property
    def takes_missing(self) -> bool:
        return not any(each.kind == "function" or each.name == "statsmodels" for each in self.members)

    @property
    def fit_sums(self) -> Method:
        """For the sums of a hierarchy, which no table of parameters has a row for."""
        if self.averaged:
            return partial(fit_mean, [each.fit_sums for each in self.averaged])
        return parse_method("blend").fit if self.kind == "params" else self.fit


def parse_method(choice: MethodChoice, window: int | None = None, weights: Weights | None = None) -> NamedMethod:
    """`window` and `weights` are those of the moving average."""
    if isinstance(choice, NamedMethod):
        return choice
    if isinstance(choice, list | tuple) and choice:
        each = tuple(parse_method(one, window, weights) for one in choice)
        name, fit = "+".join(one.name for one in each), partial(fit_mean, [one.fit for one in each])
        return NamedMethod(name, "mean", fit, averaged=each) if len(each) > 1 else each[0]
    if isinstance(choice, str) and choice in METHODS:
        settings = {"window": window, "weights": weights} if choice == "moving_average" else {}
        return NamedMethod(choice, "built-in", partial(fit_under_name, choice, partial(METHODS[choice], **settings)))
    if isinstance(choice, Fit):
        spec = choice._fitted.spec
        return _refit("fit", spec, choice._period, spec.transform, needs_drivers=not choice._adjustment.is_empty)
    if callable(choice) and any(getattr(choice, "func", choice) is function for function in FITTING_FUNCTIONS):
        return _parse_fitting_function(partial(choice))
    is_path = isinstance(choice, os.PathLike) or (isinstance(choice, str) and "." in choice)
    if is_path or column_names(choice) or hasattr(type(choice), "best"):
        return parse_params(choice)
    if callable(choice):
        name = getattr(choice, "__name__", type(choice).__name__).strip("<>")
        return NamedMethod(
            name, "function", partial(fit_under_name, name, partial(outside.from_function, choice, name))
        )
    raise ValueError(
        f"A method is one of {', '.join(METHODS)}, a function, a fit, a search or its saved table, "
        f"or a list of them; not {choice!r}."
    )


def has_moving_average(choice: Any) -> bool:
    if isinstance(choice, list | tuple):
        return any(map(has_moving_average, choice))
    return isinstance(choice, str) and choice == "moving_average"


def parse_params(params: Any) -> NamedMethod:
    """A search's winners, with the blend for the series that have none."""
    needs_drivers = hasattr(type(params), "best") and not params._adjustment.is_empty
    return NamedMethod(
        "params", "params", partial(fit_saved_sets, _winners(params), parse_method("blend").fit), needs_drivers
    )


def _winners(params: Params) -> pd.DataFrame:
    """A table like `search.best`, from itself, from the search, or from the path of a saved one."""
    if isinstance(params, str | os.PathLike):
        from fastes.files.saved_results import read_parameters

        params = read_parameters(params)
    table = as_table(getattr(params, "best", params))
    if isinstance(table, dict | pd.Series):
        table = pd.DataFrame([{**table, "initial": str(as_initialisation(table.get("initial", "heuristic")))}])
    if not isinstance(table, pd.DataFrame) or "alpha" not in table:
        or_path = choose_wording(", or the path of one", command="")
        raise invalid("params", f"must be {name_search_table()}, with at least an alpha column{or_path}.")
    check_runnable(table, "params")
    return table[pd.to_numeric(table["rank"]) == 1] if "rank" in table else table


def _parse_fitting_function(call: partial[Any]) -> NamedMethod:
    """From `partial(fastes.holt_winters, seasonal="mul")` and the like."""
    function, arguments = call.func.__name__, list(inspect.signature(call.func).parameters.values())[1:-1]
    settings = {"transform": None} | {argument.name: argument.default for argument in arguments}
    if call.args or not call.keywords.keys() <= settings.keys():
        raise ValueError(
            f"As a method, {function} takes only the keywords {', '.join(settings)}. "
            "Pass the data and any other option to the function that runs it."
        )
    given: dict[str, Any] = settings | call.keywords
    is_ets = call.func is fitting.ets
    spec = list_candidates(
        {"error": given.get("error", "add"), "trend": given.get("trend"), "seasonal": given.get("seasonal")},
        given.get("damped", False),
        tuple(map(given.get, PARAMETERS)),
        given["initial"],
        given.get("convention", "statsmodels"),
        is_ets,
        given.get("ic", "aicc"),
        additive_only=is_ets and given["transform"] is not None,
    )
    keywords = ", ".join(f"{key}={value}" for key, value in call.keywords.items())
    name = f"{function}({keywords})" if keywords else function
    return _refit(name, spec, given.get("period"), given["transform"])


def _refit(
    name: str, spec: CandidateModels, period: int | None, transform: Transform, needs_drivers: bool = False
) -> NamedMethod:
    """A model of a fitting function, which is estimated afresh on the data that it is given."""
    return NamedMethod(
        name, "model", partial(fit_under_name, name, partial(_estimate, spec, period, transform)), needs_drivers
    )


def _estimate(
    spec: CandidateModels, period: int | None, transform: Transform, panel: Panel, options: Options
) -> Fitted:
    period = spec.initial.period(options.period if period is None else period)
    return FittedETS.on(panel, spec, period, transform, options.n_jobs, options.horizon)
