"""`fastes.forecast` behind sktime's interface: one call for a whole panel, whatever its index and its columns."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fastes.api.forecasting import forecast
from fastes.api.method_choice import MethodChoice
from fastes.api.specification import Specification, unpack_method
from fastes.base.arguments import Numbers, Table, Weights
from fastes.base.arrays import Ints, Mask
from fastes.base.checks import as_horizon
from fastes.base.errors import import_extra
from fastes.data.calendars.times import as_text, as_times
from fastes.data.groups import Columns
from fastes.data.ids import match_ids
from fastes.data.panel import Panel, build_panel
from fastes.data.rows import Gaps, read_rows
from fastes.results.postprocessing import RequestedQuantiles
from fastes.sktime.tables import Naming, following, overlaid

if TYPE_CHECKING:
    from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
else:
    BaseForecaster = import_extra("sktime.forecasting.base", "sktime", "fastes.sktime").BaseForecaster

FRAMES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]
ARRAYS = ["np.ndarray", "numpy3D"]


class Forecaster(BaseForecaster):
    """An sktime forecaster, which forecasts every instance and column of `y` with one call to `fastes.forecast`.

    It needs `fastes[sktime]`. The columns of `X` are the regressors, except those that `holidays`, `exclude`,
    `censored`, `pool` or `hierarchy` names. These options, `events` and `lifecycle` may also refer to the levels of
    the index.

    What fastes estimates depends on the horizon. So `fit` and `update` keep the data, and each prediction estimates
    from all of it up to the cutoff, for the farthest step asked for, whatever `update_params` says.

    Other Parameters
    ----------------
    **options : optional
        As in `fastes.forecast`: `method`, `period`, `holidays`, `events`, `exclude`, `pool`, `hierarchy`, `lower`,
        `upper`, `window`, `weights`, `ar`, `gaps`, `n_jobs`, `censored`, `lifecycle`, `calendar`.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastes.sktime import Forecaster
    >>> y = pd.Series([10.0, 20, 30, 40] * 6, pd.period_range("2020Q1", periods=24, freq="Q"))
    >>> Forecaster().fit(y).predict([1, 2]).round().tolist()
    [10.0, 20.0]
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "fastes developers",
        "maintainers": "fastes developers",
        "y_inner_mtype": FRAMES,
        "X_inner_mtype": FRAMES,
        "requires-fh-in-fit": False,
        "X-y-must-have-same-index": False,
        "capability:multivariate": True,
        "capability:exogenous": True,
        "capability:categorical_in_X": True,
        "capability:missing_values": True,
        "capability:insample": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
    }

    def __init__(
        self,
        method: MethodChoice = "blend",
        period: Numbers | None = None,
        holidays: Hashable = None,
        events: Table | None = None,
        exclude: Hashable = None,
        pool: Hashable = False,
        hierarchy: Hashable | Sequence[Columns] = None,
        lower: float | None = None,
        upper: float | None = None,
        window: int | None = None,
        weights: Weights | None = None,
        ar: int = 0,
        gaps: Gaps = None,
        n_jobs: int | None = None,
        censored: Hashable = None,
        lifecycle: Table | None = None,
        calendar: bool = True,
    ) -> None:
        self.method = method
        self.period = period
        self.holidays = holidays
        self.events = events
        self.exclude = exclude
        self.pool = pool
        self.hierarchy = hierarchy
        self.lower = lower
        self.upper = upper
        self.window = window
        self.weights = weights
        self.ar = ar
        self.gaps = gaps
        self.n_jobs = n_jobs
        self.censored = censored
        self.lifecycle = lifecycle
        self.calendar = calendar
        super().__init__()

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """The settings that sktime's `check_estimator` tries."""
        return [{}, {"method": "ses", "lower": -100.0}]

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: "ForecastingHorizon | None") -> "Forecaster":
        self._spec = Specification(**unpack_method(self.get_params(deep=False)))
        self._past, self._known = y.copy(), None if X is None else X.copy()
        return self

    def _update(self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True) -> "Forecaster":
        if self._y_metadata["mtype"] in ARRAYS:  # sktime numbers their rows from 0, but they follow on.
            y, X = following(self._past, y), None if X is None else following(self._past, X)
            self._set_cutoff_from_y(y)
        self._past, self._known = overlaid(self._past, y, "y"), self._exogenous(X)
        return self

    def _predict(self, fh: "ForecastingHorizon", X: pd.DataFrame | None) -> pd.DataFrame:
        return self._read(fh, X, []).set_axis(self._past.columns, axis=1)

    def _predict_quantiles(self, fh: "ForecastingHorizon", X: pd.DataFrame | None, alpha: list[float]) -> pd.DataFrame:
        return self._read(fh, X, alpha).set_axis(self._get_columns("predict_quantiles", alpha=alpha), axis=1)

    def _predict_interval(
        self, fh: "ForecastingHorizon", X: pd.DataFrame | None, coverage: list[float]
    ) -> pd.DataFrame:
        bounds = self._read(fh, X, [0.5 + side * each / 2 for each in coverage for side in (-1, 1)])
        return bounds.set_axis(self._get_columns("predict_interval", coverage=coverage), axis=1)

    def _exogenous(self, X: pd.DataFrame | None) -> pd.DataFrame | None:
        """All that is known of the columns that `fit` was given."""
        return self._known if X is None or self._known is None else overlaid(self._known, X, "X")

    def _read(self, fh: "ForecastingHorizon", X: pd.DataFrame | None, quantiles: Sequence[float]) -> pd.DataFrame:
        """These quantiles, or else the mean, for each column of `y`."""
        y, X = self._past, self._exogenous(X)
        if (is_later := y.index.get_level_values(-1) > self.cutoff[0]).any():
            y = y[~is_later]
        naming = Naming.of(y, X)
        history, options = naming.history(y, X), naming.options()
        panel, _ = build_panel(
            read_rows(history, **options), self._spec.gaps, together=bool(self._spec.hierarchy_levels)
        )
        panel.failures.require_any()
        series, steps, dates, is_on_calendar = _targets(panel, fh, self.cutoff)

        ahead = steps - panel.lengths[series]
        is_future = is_on_calendar & (ahead >= 0)
        horizon = as_horizon(int(ahead[is_future].max(initial=0)) + 1)
        RequestedQuantiles.of(None, quantiles or None).check_size(len(panel), horizon)
        wanted = np.zeros((len(panel), horizon), bool)
        wanted[series[is_future], ahead[is_future]] = True
        plan = {}
        if X is not None and (regressors := self._regressors(X)):
            plan = {"regressors": regressors, "future": naming.future(panel, X[regressors], wanted)}
        wanted_columns = {"level": None, "quantiles": quantiles or None}
        result = forecast(history, horizon, **{**self._spec.given, **wanted_columns, **options, **plan})

        names = [RequestedQuantiles.of(None, each).names("forecast")[-1] for each in quantiles] or ["forecast"]
        values = np.full((len(series), len(names)), np.nan)
        # A lifecycle may have added series, and rows before a launch.
        places = series if panel.ids is None else match_ids(panel.ids, result.panel.ids)[series]
        values[is_future] = result.table[names].to_numpy()[(places * horizon + ahead)[is_future]]
        is_past = is_on_calendar & (steps >= 0) & (ahead < 0) & result.panel.failures.ok[places]
        if is_past.any() and not quantiles:
            rows = result.panel.offsets[places[is_past] + 1] + ahead[is_past]
            values[is_past, 0] = result.fitted["fitted"].to_numpy()[rows]
        return naming.frame(panel, series, dates, values, y)

    def _regressors(self, X: pd.DataFrame) -> list[Hashable]:
        others = [
            name
            for name in (self._spec.holidays, self._spec.exclude, self._spec.censored, self._spec.pool)
            if not isinstance(name, bool)
        ]
        others += [name for level in self._spec.hierarchy_levels for name in level]
        return [name for name in X if name not in others]


def _targets(panel: Panel, fh: "ForecastingHorizon", cutoff: pd.Index) -> tuple[Ints, Ints, pd.Index, Mask]:
    """The series, the step and the date of each prediction, and whether that series' calendar has that date.

    Steps count from each series' own end, and spans of time from the cutoff.
    """
    series, points = np.arange(len(panel)).repeat(len(fh)), np.tile(np.arange(len(fh)), len(panel))
    ok, once = panel.failures.ok[series], np.ones_like(series)
    if fh.is_relative and fh.to_pandas().dtype.kind in "iu":
        steps = panel.lengths[series] - 1 + fh.to_numpy()[points]
        return series, steps, pd.Index(panel.calendar[series].dates(steps, once)), ok
    dates = fh.to_absolute_index(cutoff)
    times = as_times(dates, None).as_type(panel.calendar.type).take(points)
    steps = panel.calendar.steps(series, times)
    is_on_calendar = ok & (as_times(panel.calendar[series].dates(steps, once), None).utc == times.utc)
    if not (is_used := is_on_calendar.reshape(len(panel), -1).any(axis=0)).all():
        raise ValueError(f"fh has {as_text(dates[~is_used])[0]}, which is on no series' calendar. Give one that is.")
    return series, steps, dates.take(points), is_on_calendar
