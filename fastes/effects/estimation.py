"""Estimate the effects of each series of a task, by quasi-Poisson likelihood.

So zeros and counts need no logarithms, and what is fitted is a mean. Each round smooths the `baseline`, moves the
`dense` terms by one Newton step, then moves each `sparse` term in turn. The `year` is found in what they leave.
"""

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.effects.baseline import measure_noise, update_baseline
from fastes.effects.cells import Cells, sum_into_cells
from fastes.effects.dense import find_changes, move_numbers, step_numbers, weigh_numbers
from fastes.effects.layout import Design, Estimates, Priors
from fastes.effects.multipliers import locate, standardise
from fastes.effects.sparse import Sizes, start_term, step_terms
from fastes.effects.workspace import TINY, Workspace
from fastes.effects.year import fit_year
from fastes.jit.compiling import kernel, subroutine
from fastes.jit.lanes import WIDTH, greatest

ROUNDS = 4
FEWEST = 4  # Rows that it takes to tell an effect from noise.
OWN_NOISE = 0.02  # Added to the relative variance of a series in a pool, so that no quiet one speaks for all.


@subroutine
def first_to_learn_from(y: Floats, series: Record) -> int:
    """Within the memory, and not before the first sale."""
    first = greatest(len(y) - series["memory"], 0)
    while first < len(y) and not y[first] + series["shift"] > 0:
        first += 1
    return first


@subroutine
def load_rows(values: Floats, exposures: Floats, design: Design, row: int, first: int, space: Workspace) -> int:
    """Fill the workspace from the series' row `first` on, and count the rows that tell something."""
    series = design.series[row]
    begin = series["begin"] + first
    y, exposure, n = values[begin : series["end"]], space.exposure, series["end"] - begin
    for t in range(n):
        exposure[t] = 0.0 if y[t] != y[t] else exposures[begin + t] if len(exposures) else 1.0
    for k in range(len(design.columns)):
        column, number = design.columns[k, begin:], design.numbers[row, k]
        standardise(column, number, space.x[k, :n])
        closed = number["closed"]
        for t in range(n if closed == closed else 0):
            exposure[t] = 0.0 if column[t] == closed else exposure[t]
        for t in range(n, n + WIDTH):
            space.x[k, t] = space.changes[k, t] = 0.0
    known, shift = 0, series["shift"]
    for t in range(n):
        space.y[t] = greatest(y[t] + shift, 0.0) if exposure[t] else 0.0
        space.profile[t], space.mean[t] = 1.0, exposure[t]
        known += exposure[t] > 0
    for t in range(n, n + WIDTH):
        space.y[t] = exposure[t] = space.mean[t] = 0.0
    return known


@subroutine
def place_terms(design: Design, series: Record, first: int, families: Records, sizes: Floats, space: Workspace) -> bool:
    """Find the rows of each sparse term, give them its size, and say whether any term has some."""
    any_rows = False
    for k in range(len(design.terms)):
        term, place = design.terms[k], space.places[k]
        place["first"], place["last"], place["origin"] = locate(term, design.rows, series, first)
        if families[term["family"]]["of_month"] and not series["month_days"]:
            place["last"] = place["first"]
        if place["first"] < place["last"]:
            start_term(space.exposure, space.mean, design.rows, place, sizes[k])
            any_rows = True
    for family in range(len(families)):
        space.spreads[family]["variance"] = (families[family]["spread"] * series["unit"]) ** 2
    return any_rows


@subroutine
def fit_terms(design: Design, row: int, first: int, priors: Priors, found: Estimates, space: Workspace) -> None:
    """The sizes come as those of the prior."""
    series, count = design.series[row], len(design.columns)
    n, span, unit = series["end"] - series["begin"] - first, series["span"], series["unit"]
    centres, variances = priors.sizes[series["prior"]], priors.variances[series["prior"]]
    sizes, evidence, hessian = found.sizes[row], found.evidence[row], found.hessians[row]
    sparse = Sizes(centres[count:], variances[count:], sizes[count:], evidence[count:], found.information[row][count:])

    if count:
        find_changes(space, n, span)
        move_numbers(space, n, sizes[:count])
    has_terms = place_terms(design, series, first, priors.families, sparse.sizes, space) or count > 0
    for turn in range(ROUNDS if has_terms else 1):
        update_baseline(space, n, span, series["period"])
        if turn == 1:  # By now the rows' means are about right, and so are their weights.
            find_changes(space, n, span)
        noise, is_last = measure_noise(space, n, unit), turn == ROUNDS - 1
        if count:
            weigh_numbers(space, n, noise, sizes, evidence, hessian)
            step_numbers(space, n, centres, variances, unit, is_last, sizes, evidence, hessian)
        step_terms(space, n, design, priors.families, noise, unit, is_last, sparse)
        found.dispersions[row] = noise.dispersion


@kernel
def estimate(
    values: Floats, exposures: Floats, design: Design, priors: Priors, found: Estimates, space: Workspace, cells: Cells
) -> None:
    """`exposures` lie beside the values of pools, and are empty for plain series. `found` comes as the priors."""
    for row in range(len(design.series)):
        series = design.series[row]
        first = first_to_learn_from(values[series["begin"] : series["end"]], series)
        if load_rows(values, exposures, design, row, first, space) < FEWEST:
            continue
        fit_terms(design, row, first, priors, found, space)
        if not series["year"]:
            continue
        n, pool = series["end"] - series["begin"] - first, priors.years[series["prior"]]
        if series["period"] != series["year"]:  # Or else the profile is the year itself.
            for t in range(n):
                space.exposure[t] *= space.profile[t]
        count = sum_into_cells(space.y[:n], space.exposure, design.slots[series["date"] + first :], pool, cells)
        if count >= series["year"]:
            fit_year(cells, count, series["year"], pool, priors.trust, found.years[row])


@kernel
def add_to_pools(
    values: Floats,
    multipliers: Floats,
    series: Records,
    dispersions: Floats,
    maturities: Floats,
    places: Ints,
    totals: Floats,
    exposures: Floats,
) -> None:
    """Add each series to its pool's totals by date, from its place there, and its usual sales to the exposures."""
    for row in range(len(series)):
        own, begin = series[row], series[row]["begin"] - series[0]["begin"]
        y, factors, shift = values[begin : begin + own["end"] - own["begin"]], multipliers[begin:], own["shift"]
        first, sold, exposed = first_to_learn_from(y, own), 0.0, TINY
        for t in range(first, len(y)):
            if y[t] == y[t] and factors[t]:
                sold, exposed = sold + greatest(y[t] + shift, 0.0), exposed + factors[t]
        level = sold / exposed
        weight = maturities[row] / (dispersions[row] + OWN_NOISE * own["unit"] ** 2 * level + TINY)
        for t in range(first, len(y)):
            if y[t] == y[t] and factors[t]:
                totals[places[row] + t] += weight * greatest(y[t] + shift, 0.0)
                exposures[places[row] + t] += weight * level * factors[t]
