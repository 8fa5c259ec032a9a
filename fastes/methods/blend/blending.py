"""The blend's kernel: from each series' history to its distribution."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.jit.compiling import kernel, single_use
from fastes.jit.lanes import WIDTH, greatest, lane_sum, least, load, sqrt
from fastes.methods.blend import candidates
from fastes.methods.blend.candidates import ABSOLUTE, LINE, SLOWEST
from fastes.methods.blend.evidence import COUNT, FEW, FEWEST, Evidence, gather_evidence, out_of_view, test_length
from fastes.methods.blend.facts import is_steady_slow_mover
from fastes.methods.blend.network import (
    DEVIATION,
    KNOT_SHARES,
    KNOTS,
    MEAN_FAR,
    MEAN_NEAR,
    PERSISTENCE,
    Layers,
    Weights,
    predict_steps,
    weigh_candidates,
    weighted,
)
from fastes.methods.blend.views import LOGS, PLAIN
from fastes.smoothing.inner_loops import seasons_end

REPORT = np.dtype(  # Means over the candidates, by their weights at the first step.
    [("alpha", "f8"), ("trend_weight", "f8"), ("season_weight", "f8"), ("log_weight", "f8"), ("persistence", "f8")]
)
HIGHEST_KNOT = len(KNOTS) - 1


@single_use
def report_on(evidence: Evidence, weights: Floats, report: Record) -> None:
    rows = evidence.views.rows
    report["alpha"], report["trend_weight"] = weighted(weights, candidates.ALPHA), weighted(weights, candidates.DRIFT)
    report["season_weight"] = report["log_weight"] = 0.0
    for k in range(COUNT):
        kind, changes = k // candidates.COUNT, candidates.GAMMA[k % candidates.COUNT] > 0
        is_seasonal = rows[kind]["period"] > 1 and (changes or kind != PLAIN)
        report["season_weight"] += weights[k] * is_seasonal
        report["log_weight"] += weights[k] * (kind == LOGS)


@single_use
def predict_history(evidence: Evidence, weights: Floats, size: float, fitted: Floats) -> None:
    views = evidence.views
    for t in range(len(fitted)):
        fitted[t] = 0.0
    for column in range(0, COUNT, WIDTH):
        kind, block = column // candidates.COUNT, evidence.blocks[column // WIDTH]
        row = views.rows[kind]
        predictions = seasons_end(row["period"]) + test_length(len(evidence.paths)) * WIDTH
        for t in range(len(fitted) if row["period"] else 0):
            values = out_of_view(load(block, predictions + t * WIDTH), kind, views.patterns[kind, t], row["shift"])
            fitted[t] += lane_sum(load(weights, column) * least(values, 1e100)) * views.open[t] * size


@single_use
def overrule(evidence: Evidence, known: int, weights: Floats) -> None:
    """Where the network would hedge, a steady slow mover keeps its long-run rate, and a short exact line goes on."""
    if is_steady_slow_mover(evidence.context, known) and evidence.barred[SLOWEST] == 0:
        chosen = SLOWEST
    elif FEWEST < known < FEW and evidence.best[ABSOLUTE] + evidence.features[ABSOLUTE, LINE] < 1e-9:
        chosen = LINE
    else:
        return
    for k in range(COUNT):
        weights[MEAN_NEAR, k] = weights[MEAN_FAR, k] = k == chosen


@single_use
def deviation_of(shape: Floats, mean: float, floor: float) -> float:
    """That of the knots, so that totals agree with paths. The network's own adds what is too rare for the knots."""
    variance = 0.0
    for k in range(len(KNOTS)):
        variance += KNOT_SHARES[k] * (greatest(shape[k], floor) - mean) ** 2
    return sqrt(greatest(variance, shape[DEVIATION] ** 2 - variance))


@single_use
def finish(
    history: Record, is_open: Floats, means: Floats, shapes: Floats, quantiles: Floats, deviations: Floats
) -> float:
    """Back in the data's units, by knot and step. Returns the mean persistence."""
    persistence, latest = 0.0, history["dropped_last"]
    for h in range(len(means)):
        size, shape = history["size"] * is_open[h], shapes[h]
        for k in range(DEVIATION + 1):
            shape[k] = least(shape[k], history["ceiling"])
        deviations[h] = deviation_of(shape, means[h], 0.0 if history["floored"] else -np.inf) * size
        if latest == latest:  # It may be the new level. In the deviation, one slip of the keys would wreck every sum.
            highest = greatest(least(latest, history["ceiling"]), shape[HIGHEST_KNOT])
            shape[0], shape[HIGHEST_KNOT] = least(latest, shape[0]), highest
        means[h] *= size
        persistence += shape[PERSISTENCE]
        for k in range(len(KNOTS)):
            quantiles[k, h] = shape[k] * size
    return persistence / len(means)


@kernel
def blend_series(
    scaled: Floats,
    histories: Records,
    periods: Ints,  # A rising row for each series, padded with zeros.
    multipliers: Floats,  # By series and step, or with no steps.
    weights: Weights,
    means: Floats,
    quantiles: Floats,  # By series, knot and step.
    deviations: Floats,
    reports: Records,
    fitted: Floats,  # One-step predictions beside `scaled`. Empty if they are not wanted.
    evidence: Evidence,
    layers: Layers,
    shapes: Floats,
) -> None:
    for series in range(len(histories)):
        history = histories[series]
        if not history["known"]:
            continue
        y = scaled[history["begin"] : history["end"]]
        unit, size = gather_evidence(y, history, periods[series], evidence)
        weigh_candidates(evidence, weights, layers)
        overrule(evidence, history["known"], layers.weights)
        predict_steps(evidence, weights, layers, unit, size, multipliers[series], means[series], shapes)
        is_open, near = evidence.views.open[len(y) :], layers.weights[MEAN_NEAR]
        reports[series]["persistence"] = finish(
            history, is_open, means[series], shapes, quantiles[series], deviations[series]
        )
        report_on(evidence, near, reports[series])
        if len(fitted):
            predict_history(evidence, near, history["size"], fitted[history["begin"] : history["end"]])
