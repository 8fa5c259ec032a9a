"""`Specification`: every option of a forecast, checked once, and the pipeline that they describe."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Number
from operator import itemgetter
from typing import Any

import numpy as np

from fastes.api.calls import Inputs
from fastes.api.method_choice import (
    METHODS,
    MethodChoice,
    NamedMethod,
    Params,
    has_moving_average,
    parse_method,
    parse_params,
)
from fastes.base.arguments import Data, Numbers, Table, Weights
from fastes.base.checks import whole_number
from fastes.base.errors import OptionError, invalid, option
from fastes.base.parts import Parts
from fastes.combinations.autoregression import correct_by_ar
from fastes.combinations.censoring import restore_demand
from fastes.combinations.lifecycle import Lives, WithLifecycle
from fastes.data.calendars.table_facts import TableFacts
from fastes.data.groups import Columns
from fastes.data.lifecycles import Donors, Lifecycle
from fastes.data.panel import Panel
from fastes.data.reading import Reading, find_facts, read_panel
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

    There, the options that it was given replace those of the call, and it takes the others from the call. Each option
    is also an attribute, which cannot be changed.

    Other Parameters
    ----------------
    **options : optional
        As in `forecast`: `method`, `params`, `level`, `quantiles`, `period`, `calendar`, `hierarchy`, `lower`,
        `upper`, `window`, `weights`, `ar`, `censored`, `lifecycle`, `regressors`, `future`, `holidays`, `events`,
        `exclude`, `pool`, `id_col`, `time_col`, `target_col`, `gaps`, `n_jobs`.

    Examples
    --------
    >>> sales, pooled = fastes.datasets.skus(5), fastes.Specification(pool=True)
    >>> list(fastes.backtest(sales, 4, {"plain": "blend", "pooled": pooled}, windows=2))
    ['unique_id', 'ds', 'cutoff', 'y', 'plain', 'pooled']
    >>> result = fastes.forecast(sales, 4, method=pooled)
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
    censored: Hashable = None
    lifecycle: Table | None = None

    named_method: NamedMethod = field(init=False)
    ar_order: int = field(init=False)
    periods: list[int] = field(init=False)
    hierarchy_levels: Levels = field(init=False)
    lifecycles: Lifecycle | None = field(init=False)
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
        if not isinstance(self.censored, Hashable):
            raise invalid("censored", "must be the name of one column.")
        self.lifecycles = None if self.lifecycle is None else Lifecycle.of(self.lifecycle, self.names)
        self.limits = Limits.of(self.lower, self.upper)
        self.requested_quantiles = RequestedQuantiles.of(self.level, self.quantiles)

    @property
    def shortest_period(self) -> int | None:
        return self.periods[0] if self.periods else None

    def reading(self, data: Data, horizon: int, levels: Sequence[Sequence[Hashable]] = ()) -> Reading:
        reading = super().reading(data, horizon, levels)
        return reading if self.censored is None else replace(reading, marks=(*reading.marks, self.censored))

    def find_donors(self, tables: Parts[Data]) -> Donors | None:
        return self.lifecycles.find_donors(tables) if self.lifecycles else None

    def find_facts(
        self, tables: Parts[Data], reading: Reading, donors: Donors | None, adds_items: bool = False
    ) -> TableFacts:
        """Those of the table as `read` will see it."""
        if self.lifecycles and donors:
            tables = tables.map(self.lifecycles.lend, reading, donors, adds_items).map(itemgetter(0))
        return find_facts(tables, reading, self.future is not None)

    def read(
        self,
        data: Data,
        reading: Reading,
        facts: TableFacts | None = None,
        donors: Donors | None = None,
        adds_items: bool = False,
    ) -> Panel:
        """`adds_items` brings in the new items that only the lifecycle has."""
        if self.lifecycles:
            data, reading = self.lifecycles.lend(data, reading, donors, adds_items)
        return read_panel(data, reading, self.future, facts)

    def history(self, panel: Panel) -> Panel:
        """What is learned from: each item's demand since its start, after any history that it borrows."""
        if self.lifecycles:
            marks = [name for name in (self.exclude, self.censored) if name is not None]
            panel = Lives.of(panel, self.lifecycles).history(self._fit_roughly, marks)
        if self.censored is not None:
            panel = restore_demand(panel, self.censored, self._fit_roughly, self.named_method.takes_missing)
        return panel

    def fit(self, panel: Panel, horizon: int, pools: PoolFacts = WHOLE_TABLE) -> Fitted:
        fitted = self._fit_history(history := self.history(panel), horizon, pools)
        return WithLifecycle(fitted, Lives.of(panel, self.lifecycles), history.lengths) if self.lifecycles else fitted

    def _fit_roughly(self, panel: Panel, horizon: int) -> Fitted:
        """The blend, with each series by itself, to tell what was to be expected where its values do not."""
        options, drivers = Options(horizon, self.periods, self.n_jobs, True), replace(self.drivers, pool=False)
        return with_effects(METHODS["blend"], panel, options, drivers=drivers, calendar=True)

    def _fit_history(self, panel: Panel, horizon: int, pools: PoolFacts) -> Fitted:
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
