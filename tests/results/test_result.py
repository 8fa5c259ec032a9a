"""The result of a forecast."""

import pickle
import subprocess
import sys

import numpy as np
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes


def test_a_result_survives_pickling():
    result = fastes.forecast(wavy(), 3, method=["blend", "naive"])
    copy = pickle.loads(pickle.dumps(result))
    for name in "table", "summary", "fitted":
        assert_frame_equal(getattr(copy, name), getattr(result, name))


def test_every_way_of_forecasting_gives_the_public_classes():
    y = wavy()
    fit, search = fastes.ses(y), fastes.grid_search(y, 3, trend=None, seasonal=None)
    updated = fit.update(1.0)
    assert isinstance(updated, fastes.Fit) and isinstance(search, fastes.Search)
    results = fastes.forecast(y, 3, method="naive"), updated.forecast(3), search.forecast(), search.forecast(top=2)
    assert all(isinstance(result, fastes.Forecast) for result in results)


def test_a_forecast_loads_no_library_for_plots_or_reports():
    script = (
        "import sys, fastes; fastes.Fit, fastes.Search; fastes.forecast([1.0, 2, 3], 1, method='naive');"
        "print(*{'matplotlib', 'jinja2', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_promotion_that_beats_all_records_is_not_doubtful():
    random, steps = np.random.default_rng(0), np.arange(120)
    promoted = np.isin(steps, [12, 25, 49, 61, 84, 97, 114])  # The last is the first in the high season.
    sales = random.poisson(100 * np.where(steps % 12 == 6, 8, 1) * np.where(promoted, 6, 1))
    data = table([np.where(steps < 108, sales, np.nan)]).assign(promoted=promoted)
    result = fastes.forecast(data, 12, period=12, regressors="promoted")
    assert result.table.forecast.max() > 2.5 * sales[:108].max()
    assert result.summary.status[0] == "ok"
