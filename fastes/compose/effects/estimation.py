"""Estimate the effects of each series of a task."""

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.compose.effects.layout import Design, Estimates, Priors
from fastes.compose.effects.multipliers import locate, standardise
from fastes.compose.effects.terms import (
    TINY,
    Workspace,
    find_changes,
    measure_noise,
    move_numbers,
    move_term,
    step_numbers,
    step_terms,
    update_baseline,
    weigh_numbers,
)
from fastes.compose.effects.year import Cells, fit_year
from fastes.jit.compiling import kernel, shared
from fastes.jit.lanes import WIDTH, greatest

ROUNDS = 4
FEWEST = 4  # Rows that it takes to tell an effect from noise.
OWN_NOISE = 0.02  # Added to the relative variance of a series in a pool, so that no quiet one speaks for all.


@shared
def first_to_learn_from(y: Floats, series: Record) -> int:
    """Within the memory, and not before the first sale."""
    first = greatest(len(y) - series["memory"], 0)
    while first < len(y) and not y[first] + series["shift"] > 0:
        first += 1
    return first


@shared
def load_rows(values: Floats, exposures: Floats, design: Design, row: int, first: int, space: Workspace) -> int:
    """Fill the workspace from the series' row `first` on, and count the rows that tell something."""
    series = design.series[row]
    begin, n, shift, known = series["begin"] + first, series["end"] - series["begin"] - first, series["shift"], 0
    y, exposure = values[begin : series["end"]], space.exposure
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
    for t in range(n):
        space.y[t], space.profile[t] = greatest(y[t] + shift, 0.0) if exposure[t] else 0.0, 1.0
        space.mean[t], known = exposure[t], known + (exposure[t] > 0)
    for t in range(n, n + WIDTH):
        space.y[t] = exposure[t] = space.mean[t] = 0.0
    return known


@shared
def fit_terms(design: Design, row: int, first: int, priors: Priors, found: Estimates, space: Workspace) -> None:
    """The sizes come as those of the prior."""
    series, count = design.series[row], len(design.columns)
    n, span, period, unit = series["end"] - series["begin"] - first, series["span"], series["period"], series["unit"]
    centres, variances = priors.sizes[series["prior"]], priors.variances[series["prior"]]
    sizes, evidence, information, hessian = (
        found.sizes[row],
        found.evidence[row],
        found.information[row],
        found.hessians[row],
    )
    find_changes(space, n, span)
    move_numbers(space, n, sizes[:count])
    any_rows = count > 0
    for k in range(len(design.terms)):
        begin, end, origin = locate(design.terms[k], design.rows, series, first)
        end = end if series["month_days"] or not priors.families[design.terms[k]["family"]]["of_month"] else begin
        space.places[k, 0], space.places[k, 1], space.places[k, 2] = begin, end, origin
        move_term(space, design.rows[begin:end], origin, sizes[count + k])
        any_rows |= begin < end
    for family in range(len(priors.families)):
        space.spreads[0, family] = (priors.families[family]["spread"] * unit) ** 2

    for turn in range(ROUNDS if any_rows else 1):
        update_baseline(space, n, span, period)
        noise = measure_noise(space, n, unit)
        if count:
            if turn == 1:
                find_changes(space, n, span)
            weigh_numbers(space, n, noise, sizes, evidence, hessian)
            step_numbers(space, n, (centres, variances), unit, turn == ROUNDS - 1, sizes, evidence, hessian)
        sparse = centres[count:], variances[count:]
        outputs = sizes[count:], evidence[count:], information[count:]
        step_terms(space, design.terms, design.rows, priors.families, noise, sparse, unit, *outputs)
        found.dispersions[row] = noise[0]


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
        if series["year"]:
            n = series["end"] - series["begin"] - first
            for t in range(n if series["period"] != series["year"] else 0):
                space.exposure[t] *= space.profile[t]
            slots, pool = design.slots[series["date"] + first :], priors.years[series["prior"]]
            fit_year(
                space.y[:n],
                space.exposure,
                slots,
                series["year"],
                pool,
                priors.trust,
                series["unit"],
                cells,
                found.years[row],
            )


@kernel
def add_to_pools(
    values: Floats,
    multipliers: Floats,
    series: Records,
    dispersions: Floats,
    says: Floats,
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
        weight = says[row] / (dispersions[row] + OWN_NOISE * own["unit"] ** 2 * level + TINY)
        for t in range(first, len(y)):
            if y[t] == y[t] and factors[t]:
                totals[places[row] + t] += weight * greatest(y[t] + shift, 0.0)
                exposures[places[row] + t] += weight * level * factors[t]
