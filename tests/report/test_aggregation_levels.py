import numpy as np
import pandas as pd

import fastes
from fastes.report.aggregation_levels import workbook_levels


def test_columns_with_few_values_are_levels_the_coarsest_first():
    item = np.repeat(np.arange(120), 3)
    data = pd.DataFrame({"item": item // 2, "store": item % 2, "ds": np.tile([1, 2, 3], 120), "y": 1.0})
    data = data.assign(family=item // 20, code=item // 20 + 100, unit="kg", price=item % 3 + 0.5)
    result = fastes.forecast(data, 1, method="naive", id_col=["item", "store"])
    assert workbook_levels(result) == [[], ["store"], ["family"]]
    result.hierarchy = [[], ["store", "family"]]
    assert workbook_levels(result) == result.hierarchy


def test_a_single_series_has_none():
    assert workbook_levels(fastes.forecast([1.0, 2, 3], 1, method="naive")) == []
