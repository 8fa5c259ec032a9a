"""`fastes forecast` on a folder: its peak memory, and its time for each series beside a forecast in memory.

FASTES_SERIES sets the size. The default, five million, needs about 6 GB of disk, and as much memory for the baseline.
"""

import os
import shutil

import pytest
from memory import gigabytes, measured, python
from timing import once, shown

import fastes

SERIES = int(os.environ.get("FASTES_SERIES", 5_000_000))
POINTS, HORIZON = 104, 13
IN_MEMORY = SERIES // 10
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


@pytest.mark.parametrize("series_are", ["whole in files", "spread over files"])
def test_folder(series_are, tmp_path, row):
    """In memory, the first series of the same files are loaded beforehand, and nothing is saved."""
    for name, count in ("head", IN_MEMORY), ("all", SERIES):
        save(tmp_path / name, count, series_are == "spread over files")
    loaded = f"__import__('pandas').read_parquet({str(tmp_path / 'head')!r})"
    in_memory = measured(loaded, f"fastes.forecast(data, {HORIZON}).table").seconds / IN_MEMORY
    _, head_peak = command(tmp_path / "head")  # Which also compiles the kernels.
    seconds, peak = command(tmp_path / "all")
    shutil.rmtree(tmp_path)
    row(
        f"A folder of {SERIES:,} series of {POINTS} points, all cores",
        series_are=series_are,
        time=shown(seconds),
        per_series=shown(seconds / SERIES),
        per_series_in_memory=shown(in_memory),
        cost=f"{seconds / SERIES / in_memory:.2f}x",
        process_peak=gigabytes(peak),
        peak_for_a_tenth=gigabytes(head_peak),
    )
