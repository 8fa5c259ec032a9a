"""Tell the columns of a table that are forecasts from other numbers, such as a price that was merged in."""

import re
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd

from fastes.api.scores.histories import History
from fastes.base.arrays import Floats
from fastes.base.errors import invalid, option
from fastes.data.failures import warn
from fastes.results.readout import SPREAD_COLUMN

MERGED = re.compile(r"_[xy]$")  # What pandas adds to a name that both sides of a merge have.
SIZE_FACTOR = 4
MOST_ROWS = 0.7
NO_METHOD = re.compile(
    r"((unit|sell|selling|sale|sales|list|net|shelf|avg|log)_?)?(price|cost)s?|discount|promo(tion)?|on_?promo(tion)?"
    r"|holiday|temp(erature)?|stock|revenue|turnover|margin|baseline|lag|step|horizon|h|fold|index|level_\d+|unnamed_\d+"
    r"|year|quarter|month|week|weekday|day|hour|(abs_)?(error|residual)|actuals?|is_.+|(.+_)?(id|code|nbr)"
)


def method_columns(
    table: pd.DataFrame,
    numeric: list[Hashable],
    actuals: Floats,
    histories: Sequence[History] = (),
    data_columns: Collection[Hashable] = (),
) -> list[Hashable]:
    """Those of the `numeric` columns that hold forecasts. `actuals` are beside the table's rows.

    A column is surely one if fastes made it or it has bounds, and surely none if the data has it or its name says so.
    Any other is taken at its word, unless surer ones stand beside it: it must then be near those or the actuals.
    Among unknown columns, those of the size of the actuals are the surer.
    """
    bounded = {name: found["method"] for name in numeric if (found := SPREAD_COLUMN.fullmatch(_plain(name)))}
    present = set(map(_plain, numeric))
    columns = [name for name in numeric if bounded.get(name) not in present]
    known = {"forecast", *bounded.values(), *(method for history in histories for method in history.methods)}
    of_data = {*map(str, data_columns), *(str(name) for history in histories for name in history.columns)}

    sure = [name for name in columns if _plain(name) in known]
    others = [name for name in columns if name not in sure and not NO_METHOD.fullmatch(_words(_plain(name)))]
    unshared = [name for name in others if not of_data & {str(name), _plain(name)}]
    if sure:
        others = unshared
    else:  # The actuals may be the very table of forecasts. Whole numbers beside fractions are often codes.
        others = unshared or others or (columns if len(columns) == 1 else [])
        sized = [name for name in others if _has_size_of(_numbers(table, name), actuals)] or others
        sure = [name for name in sized if table[name].dtype.kind == "f"] or sized
    doubtful = [name for name in others if name not in sure]
    references = [actuals, *(_numbers(table, name) for name in sure)] if doubtful else []
    if far := [name for name in doubtful if not _is_near(_numbers(table, name), references)]:
        warn(
            f"Left out the columns {far}, which are far from the actuals and from the forecasts. "
            f"To choose the columns that are scored, list them in {option('methods', ...)}."
        )
    if not sure:
        raise invalid("methods", f"must list the columns of forecasts, as none of {columns} is named like one.")
    return [name for name in columns if name in sure or (name in doubtful and name not in far)]


def _plain(name: Hashable) -> str:
    return MERGED.sub("", str(name))


def _words(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def _numbers(table: pd.DataFrame, name: Hashable) -> Floats:
    return np.asarray(table[name].to_numpy(float, na_value=np.nan))


def _has_size_of(column: Floats, actuals: Floats) -> bool:
    """Even a poor forecast does, or it errs to both sides. Zeros pass, as a usual benchmark for rare demand."""
    known = np.isfinite(column) & np.isfinite(actuals)
    sizes, volumes = np.abs(column[known]), np.abs(actuals[known])
    if not sizes.any() or not volumes.any():
        return True
    ratio, above = sizes.sum() / volumes.sum(), (sizes > volumes)[volumes > 0].mean()
    is_large, is_small = ratio > SIZE_FACTOR and above > MOST_ROWS, ratio < 1 / SIZE_FACTOR and 1 - above > MOST_ROWS
    return not (is_large or is_small)


@np.errstate(invalid="ignore")
def _is_near(column: Floats, references: list[Floats]) -> bool:
    """Whether it differs from any by at most half of that one's volume. With nothing to compare, it passes."""
    verdicts = []
    for reference in references:
        distances = np.abs(column - reference)
        if (known := np.isfinite(distances)).any():
            verdicts.append(2 * distances[known].sum() <= np.abs(reference[known]).sum())
    return any(verdicts) or not verdicts
