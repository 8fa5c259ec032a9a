"""Run the effects' kernels over a whole panel, a run of series at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints
from fastes.effects.cells import make_cells
from fastes.effects.estimation import add_to_pools, estimate
from fastes.effects.families import FAMILIES
from fastes.effects.laid import Laid
from fastes.effects.layout import Design, Estimates, Priors
from fastes.effects.multipliers import find_multipliers, take_out
from fastes.effects.timelines import SLOTS
from fastes.effects.workspace import make_workspace

Result = TypeVar("Result")

WORK_PER_ROW = 300  # In lane-steps, to estimate. To multiply takes a tenth, but no larger a task would stay in cache.


def no_priors(laid: Laid, pools: int) -> Priors:
    shape, slots = (pools, len(laid.columns) + len(laid.terms)), _slots(laid)
    return Priors(np.zeros(shape), np.full(shape, np.nan), np.ones((pools, slots)), FAMILIES, 0.0)


def estimate_all(
    values: Floats, laid: Laid, priors: Priors, n_jobs: int | None, exposures: Floats | None = None
) -> Estimates:
    def task(series: slice, rows: slice, design: Design) -> Callable[[], Estimates]:
        used, design.series["prior"] = np.unique(design.series["prior"], return_inverse=True)
        own = priors._replace(sizes=priors.sizes[used], variances=priors.variances[used], years=priors.years[used])
        return partial(_estimate, values[rows], np.empty(0) if exposures is None else exposures[rows], design, own)

    parts = [part for _, _, part in _perform(laid, task, n_jobs)]
    return Estimates(*map(np.concatenate, zip(*parts, strict=True)))


def multipliers(laid: Laid, sizes: Floats, years: Floats, n_jobs: int | None) -> Floats:
    whole = np.empty(laid.series["end"][-1])
    for _, rows, part in _multipliers_by_task(laid, sizes, years, n_jobs):
        whole[rows] = part
    return whole


def adjusted(values: Floats, laid: Laid, found: Estimates, fill: bool, n_jobs: int | None) -> Floats:
    """The values with their effects taken out. See `multipliers.take_out`."""

    def task(series: slice, rows: slice, design: Design) -> Callable[[], Floats]:
        return partial(_adjusted, values[rows], design, found.sizes[series], found.years[series], fill)

    whole = np.empty_like(values)
    for _, rows, part in _perform(laid, task, n_jobs):
        whole[rows] = part
    return whole


def sum_pools(
    values: Floats, laid: Laid, found: Estimates, maturities: Floats, places: Ints, size: int, n_jobs: int | None
) -> Floats:
    """The pools' totals and exposures. They are summed here, in the series' order, so that no backend changes a bit."""
    sums = np.zeros((2, size))
    for series, rows, own in _multipliers_by_task(laid, found.sizes, found.years, n_jobs):
        inputs = laid.series[series], found.dispersions[series], maturities[series], places[series]
        add_to_pools(values[rows], own, *inputs, totals=sums[0], exposures=sums[1])
    return sums


def _multipliers_by_task(
    laid: Laid, sizes: Floats, years: Floats, n_jobs: int | None
) -> Iterator[tuple[slice, slice, Floats]]:
    return _perform(laid, lambda series, _, design: partial(_multipliers, design, sizes[series], years[series]), n_jobs)


def _perform(
    laid: Laid, task: Callable[[slice, slice, Design], Callable[[], Result]], n_jobs: int | None
) -> Iterator[tuple[slice, slice, Result]]:
    """`task` takes a run of series, their rows and their design. Each result comes with the same series and rows."""
    begins, ends = laid.series["begin"], laid.series["end"]
    work = WORK_PER_ROW * (ends - begins + len(laid.terms))
    runs = [(slice(a, b), slice(begins[a], ends[b - 1])) for a, b in parallel.split_work(work)]
    tasks = (task(series, rows, laid.task(series.start, series.stop)) for series, rows in runs)
    for (series, rows), result in zip(runs, parallel.run_tasks(tasks, len(runs), work.sum(), n_jobs), strict=True):
        yield series, rows, result


def _slots(laid: Laid) -> int:
    years = laid.series["year"].max()
    return 0 if not years else SLOTS if years > 53 else years + 1  # Some years have a 53rd week.


def _estimate(values: Floats, exposures: Floats, design: Design, priors: Priors) -> Estimates:
    series, count, pools = design.series, len(design.columns), design.series["prior"]
    shape = len(series), priors.sizes.shape[1]
    found = Estimates(
        sizes=priors.sizes[pools],
        years=priors.years[pools],
        evidence=np.zeros(shape),
        information=np.zeros(shape),
        hessians=np.zeros((len(series), count, count)),
        dispersions=np.full(len(series), np.inf),
    )
    longest = np.minimum(series["end"] - series["begin"], series["memory"]).max()
    space = make_workspace(longest, series["period"].max(), count, len(design.terms), len(priors.families))
    cells = make_cells(longest, priors.years.shape[1])
    estimate(values, exposures, design, priors, found=found, space=space, cells=cells)
    return found


def _multipliers(design: Design, sizes: Floats, years: Floats) -> Floats:
    found, work = np.empty(design.columns.shape[1]), np.empty((design.series["end"] - design.series["begin"]).max())
    find_multipliers(design, sizes, years, multipliers=found, work=work)
    return found


def _adjusted(values: Floats, design: Design, sizes: Floats, years: Floats, fill: bool) -> Floats:
    found, work = _multipliers(design, sizes, years), np.empty((design.series["end"] - design.series["begin"]).max())
    take_out(values, design, years, fill, multipliers=found, work=work)
    return found
