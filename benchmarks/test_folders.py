"""`fastes forecast` on a folder: its peak memory, and its time for each series beside a forecast in memory.

FASTES_SERIES sets the size. The default, five million, takes about 15 GB of disk while the series are gathered.
"""

import os
import shutil

import pytest
from memory import gigabytes, measured, python
from timing import once, shown

import fastes

SERIES = int(os.environ.get("FASTES_SERIES", 5_000_000))
POINTS, HORIZON = 104, 13
IN_MEMORY = min(SERIES, 1_000_000)
BLOCK = 50_000  # Series made at a time.
QUARTER = 13  # Weeks.


def save(folder, count, is_spread):
    """A file for each block of series, or for each block and quarter."""
    folder.mkdir()
    for first in range(0, count, BLOCK):
        table = fastes.datasets.skus(min(BLOCK, count - first), POINTS, seed=first)
        ids = [f"sku_{first + number:07}" for number in range(len(table) // POINTS)]
        table["unique_id"] = table.unique_id.cat.rename_categories(ids).astype(str)
        for quarter, part in table.groupby(table.index % POINTS // QUARTER * is_spread):
            part.to_parquet(folder / f"{quarter}-{first:07}.parquet", index=False)


def command(folder):
    """The whole process's seconds and peak bytes."""
    script = f"""
        from fastes.cli import main
        from memory import resident
        main(["forecast", {str(folder)!r}, "--horizon", "{HORIZON}", "-o", "{folder}-out/"], standalone_mode=False)
        print(resident("VmHWM"))
    """
    printed = []
    return once(lambda: printed.append(python(script))), int(printed[0])


@pytest.fixture(scope="module")
def in_memory():
    """The seconds for each series, with nothing to read or write."""
    data, call = f"fastes.datasets.skus({IN_MEMORY}, {POINTS})", f"fastes.forecast(data, {HORIZON}).table"
    return measured(data, call).seconds / IN_MEMORY


@pytest.mark.parametrize("series_are", ["whole in files", "spread over files"])
def test_folder(series_are, in_memory, tmp_path, row):
    for name, count in ("small", 2 * BLOCK), ("sales", SERIES):  # The first run loads the kernels.
        save(tmp_path / name, count, series_are == "spread over files")
        seconds, peak = command(tmp_path / name)
    shutil.rmtree(tmp_path)
    row(
        f"A folder of {SERIES:,} series of {POINTS} points, all cores",
        series_are=series_are,
        time=shown(seconds),
        per_series=shown(seconds / SERIES),
        per_series_in_memory=shown(in_memory),
        cost=f"{seconds / SERIES / in_memory:.2f}x",
        process_peak=gigabytes(peak),
    )
