"""Methods that carry settings of their own: a search's winners, and the models of the fitting verbs."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from fastes.api import fitting
from fastes.base.arguments import FilePath, Table
from fastes.base.errors import invalid, worded
from fastes.compose.naming import named
from fastes.compose.saved import saved
from fastes.data.foreign import as_table, column_names
from fastes.data.panel import Panel
from fastes.methods.ets.estimated import Estimated
from fastes.methods.ets.fit import Fit
from fastes.methods.ets.specification import Specification, specify
from fastes.methods.ets.transforms import Transform
from fastes.results.method import Fitted, Method, Options
from fastes.smoothing.initial import as_initial
from fastes.smoothing.model import PARAMETERS
from fastes.smoothing.tables import check_runnable, table_of_winners

if TYPE_CHECKING:
    from fastes.search.result import Search

Params: TypeAlias = "Table | Mapping[str, Any] | Search | FilePath"
VERBS = fitting.ses, fitting.holt, fitting.holt_winters, fitting.ets


@dataclass(frozen=True)
class Configured:
    name: str
    method: Method
    needs_drivers: bool = False  # Whether its settings were chosen for data without its effects.


def configured(choice: Any, otherwise: Method) -> Configured | None:
    """None if it is some other kind of method. `otherwise` serves the series that have no winner."""
    if isinstance(choice, Fit):
        method = partial(_refitted, choice._fitted.spec, choice._period, choice._fitted.spec.transform)
        return Configured("fit", partial(named, "fit", method), not choice._adjustment.is_empty)
    if any(getattr(choice, "func", choice) is verb for verb in VERBS) and callable(choice):
        return _of_verb(partial(choice))
    is_path = isinstance(choice, os.PathLike) or (isinstance(choice, str) and "." in choice)
    if is_path or column_names(choice) or hasattr(type(choice), "best"):
        return winners(choice, otherwise)
    return None


def winners(params: Any, otherwise: Method) -> Configured:
    needs_drivers = hasattr(type(params), "best") and not params._adjustment.is_empty
    return Configured("params", partial(saved, parameter_table(params), otherwise), needs_drivers)


def parameter_table(params: Params) -> pd.DataFrame:
    """A table like `search.best`, from itself, from the search, or from the path of a saved one."""
    if isinstance(params, str | os.PathLike):
        from fastes.files.writing import read_saved

        params = read_saved(params)
    table = as_table(getattr(params, "best", params))
    if isinstance(table, dict | pd.Series):
        table = pd.DataFrame([{**table, "initial": str(as_initial(table.get("initial", "heuristic")))}])
    if not isinstance(table, pd.DataFrame) or "alpha" not in table:
        or_path = worded(", or the path of one", command="")
        raise invalid("params", f"must be {table_of_winners()}, with at least an alpha column{or_path}.")
    check_runnable(table, "params")
    return table[pd.to_numeric(table["rank"]) == 1] if "rank" in table else table


def _of_verb(call: partial[Any]) -> Configured:
    """From `partial(fastes.holt_winters, seasonal="mul")` and the like."""
    verb, arguments = call.func.__name__, list(inspect.signature(call.func).parameters.values())[1:-1]
    settings = {"transform": None} | {argument.name: argument.default for argument in arguments}
    if call.args or not call.keywords.keys() <= settings.keys():
        raise ValueError(
            f"As a method, {verb} takes only the keywords {', '.join(settings)}. "
            "Pass the data and any other option to the function that runs it."
        )
    given: dict[str, Any] = settings | call.keywords
    is_ets = call.func is fitting.ets
    spec = specify(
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
    name = f"{verb}({keywords})" if keywords else verb
    return Configured(name, partial(named, name, partial(_refitted, spec, given.get("period"), given["transform"])))


def _refitted(spec: Specification, period: int | None, transform: Transform, panel: Panel, options: Options) -> Fitted:
    period = spec.initial.period(options.period if period is None else period)
    return Estimated.on(panel, spec, period, transform, options.n_jobs, options.horizon)
