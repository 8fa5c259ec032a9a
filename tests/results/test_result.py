"""The result of a forecast."""

import pickle
import subprocess
import sys

from pandas.testing import assert_frame_equal
from samples import wavy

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
        "print(*{'matplotlib', 'bokeh', 'jinja2', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
