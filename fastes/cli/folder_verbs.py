"""What a command on a folder runs on each part, where the command on a file prepares its whole table first."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from fastes.data import whole


def on_history(verb: Callable[..., Any], data: pd.DataFrame, **settings: Any) -> Any:
    """The verb on a part, less the dates at the end that are blank for every series. None if that leaves nothing."""
    if len(data):
        time, known = data[settings["time_col"]], data[settings["target_col"]].notna()
        has_blanks = not known.all()
        last = whole.ask("last value", lambda: _latest(time[known] if has_blanks else time), max, needed=has_blanks)
        if last is not None:
            data = data[known | ~(time > last).fillna(False)]
        if data.empty:
            return None
        future, ids = settings.get("future"), settings["id_col"]
        if future is not None and not set(ids) & set(future):  # One plan for every series.
            settings["future"] = data[ids].drop_duplicates().merge(future, how="cross")
    return verb(data, **settings)


def _latest(times: pd.Series) -> Any:
    return None if pd.isna(latest := times.max()) else latest
