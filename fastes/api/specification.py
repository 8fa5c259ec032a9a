"""`Specification`: every option of a forecast, checked once, and the pipeline that they describe."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from fastes.api.calls import Inputs
from fastes.api.method_choice import MethodChoice, NamedMethod, Params, has_moving_average, parse_method, parse_params
from fastes.base.arguments import Numbers, Weights
from fastes.base.checks import whole_number
from fastes.base.errors import OptionError, invalid, option
from fastes.combinations.autoregression import correct_by_ar
from fastes.data.groups import Columns
from fastes.data.panel import Panel
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts
from fastes.effects.wrapping import with_effects
from fastes.hierarchy.levels import Levels, as_levels
from fastes.hierarchy.reconciliation import reconcile
from fastes.results.method import Fitted, Options, as_periods
from fastes.results.postprocessing import Limits, Prediction, RequestedQuantiles

HIGHEST_AR = 60  # A year of weeks, with room to spare.


@dataclass(eq=False, kw_only=True, repr=False)
class Specification(Inputs):
    """The options of `forecast`, checked and kept together. Pass it as a `method` to `forecast` or `backtest`.

    There, the options that it was given replace those of the call, and it takes the others from the call.

    method: "blend" weighs many smoothers by their evidence. The others are "ets", "ses", "holt", "holt_winters",
        "naive", "seasonal_naive", "mean", "drift", "moving_average", "croston", "sba", "tsb", "theta", "statsmodels",
        a function `(y, horizon) -> forecasts`, or a model as `backtest` takes it. A list of them is averaged.
    params: `search.best`, or the path of a saved one, to forecast with. Series that it lacks get the blend.
    level: the coverage of each interval, in per cent; None for no intervals.
    quantiles: probabilities, such as [0.1, 0.5], which add the columns forecast-q-10 and forecast-q-50.
    period: the season's length, or a list such as [24, 168]. By default the dates tell.
    calendar: False leaves out the year and the days of the month, which the blend and any pool learn from the dates.
    hierarchy: levels of id or group columns, such as [["state"], ["state", "region"], ["purpose"]]. Their sums and the
        grand total are forecast too, and the series are reconciled with them. `result.total(by=)` gives the sums.
    lower, upper: limits of the forecast, its quantiles and its paths. `lower` replaces the automatic floor at zero.
    window, weights: of "moving_average". Weights are `{lag: weight}`, or a list with the oldest first.
    ar: the order of an AR model of the method's errors, whose forecast corrects the method's.
    """

    method: MethodChoice = "blend"
    params: "Params | None" = None
    level: Numbers | None = (80, 95)
    quantiles: Numbers | None = None
    period: Numbers | None = None
    calendar: bool = True
    hierarchy: Hashable | Sequence[Columns] = None
    lower: float | None = None
    upper: float | None = None
    window: int | None = None
    weights: Weights | None = None
    ar: int = 0

    named_method: NamedMethod = field(init=False)
    ar_order: int = field(init=False)
    periods: list[int] = field(init=False)
    hierarchy_levels: Levels = field(init=False)
    limits: Limits = field(init=False)
    requested_quantiles: RequestedQuantiles = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(isinstance(each, Specification) for each in (self.method if isinstance(self.method, list) else ())):
            raise invalid("method", "averages methods, not specifications. Give their options to the call itself.")
        self.named_method = parse_method(self.method, self.window, self.weights)
        check_averaging(self.method, self.window, self.weights)
        if self.params is not None:
            if not self.named_method.is_blend:
                raise OptionError(f"Pass either {option('params')} or {option('method')}, not both.", "params")
            self.named_method = parse_params(self.params)
        if self.calendar not in (True, False):
            raise invalid("calendar", f"must be True or False, not {self.calendar!r}.")
        self.drivers = replace(self.drivers, calendar=bool(self.calendar))
        self.ar_order = whole_number("ar", self.ar, 0, HIGHEST_AR)
        self.periods = as_periods(self.period)
        self.hierarchy_levels = as_levels(self.hierarchy)
        self.limits = Limits.of(self.lower, self.upper)
        self.requested_quantiles = RequestedQuantiles.of(self.level, self.quantiles)

    @property
    def shortest_period(self) -> int | None:
        return self.periods[0] if self.periods else None

    def fit(self, panel: Panel, horizon: int, pools: PoolFacts = WHOLE_TABLE) -> Fitted:
        """The method, corrected by its own errors, then reconciled; and all that on the data without its effects."""
        method, for_sums = self.named_method.fit, self.named_method.fit_sums
        if self.ar_order:
            method, for_sums = (partial(correct_by_ar, each, self.ar_order) for each in (method, for_sums))
        if self.hierarchy_levels:
            method = partial(reconcile, method, for_sums, self.hierarchy_levels)
        options = Options(horizon, self.periods, self.n_jobs, needs_one_step=bool(self.hierarchy_levels))
        if not self.drivers.given and self.calendar:
            return method(panel, options)
        # The blend's own calendar is estimated together with the drivers.
        calendar, fill = self.named_method.is_blend, not self.named_method.takes_missing
        return with_effects(method, panel, options, drivers=self.drivers, calendar=calendar, fill=fill, facts=pools)

    def predict(self, panel: Panel, horizon: int, pools: PoolFacts = WHOLE_TABLE) -> Prediction:
        return Prediction.of(panel, self.fit(panel, horizon, pools), horizon, self.requested_quantiles, self.limits)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) and name in self.option_names():
            raise AttributeError(f"The option {name!r} cannot be changed. Make a new Specification.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"Specification({describe_options(self.given)})"


def unpack_method(options: Mapping[str, Any]) -> dict[str, Any]:
    """If the method is a `Specification`, the options that it was given take its place, and that of the call's."""
    if isinstance(method := options.get("method"), Specification):
        return {**options, "method": "blend", **method.given}
    return dict(options)


def check_averaging(method: MethodChoice, window: int | None, weights: Weights | None) -> None:
    if (window is not None or weights is not None) and not has_moving_average(method):
        raise OptionError(
            f"{option('window')} and {option('weights')} belong to {option('method', 'moving_average')}.", "window"
        )


def describe_options(options: dict[str, Any]) -> str:
    """As keywords. A table or a model is too long to show."""
    plain = str | Number | list | tuple | dict | None
    shown = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    return ", ".join(
        f"{name}={value!r}" if isinstance(value, plain) else f"{name}=..." for name, value in shown.items()
    )
