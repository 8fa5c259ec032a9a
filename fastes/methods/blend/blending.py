"""The blend's kernel: from each series' history to its distribution."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.jit.compiling import inlined, kernel
from fastes.jit.lanes import WIDTH, broadcast, lane_sum, least, load
from fastes.methods.blend import candidates
from fastes.methods.blend.evidence import COUNT, Evidence, gather_evidence, out_of_view
from fastes.methods.blend.network import MEAN_NEAR, Layers, Weights, predict_steps, weigh_candidates, weighted
from fastes.methods.blend.views import LOGS, PLAIN
from fastes.results.scenarios import KNOTS
from fastes.smoothing.inner_loops import seasons_end

MIXTURE = "alpha", "trend_weight", "season_weight", "log_weight"  # Means over the candidates, at the first step.
REPORT = np.dtype([(name, "f8") for name in (*MIXTURE, "level_variance", "step_variance")])


@inlined
def report_on(evidence: Evidence, weights: Floats, report: Record) -> None:
    rows = evidence.views.rows
    report["alpha"], report["trend_weight"] = weighted(weights, candidates.ALPHA), weighted(weights, candidates.DRIFT)
    report["season_weight"] = report["log_weight"] = 0.0
    for k in range(COUNT):
        kind, changes = k // candidates.COUNT, candidates.GAMMA[k % candidates.COUNT] > 0
        is_seasonal = rows[kind]["period"] > 1 and (changes or kind != PLAIN)
        report["season_weight"] += weights[k] * is_seasonal
        report["log_weight"] += weights[k] * (kind == LOGS)


@inlined
def predict_history(evidence: Evidence, weights: Floats, tested: int, size: float, fitted: Floats) -> None:
    views = evidence.views
    for t in range(len(fitted)):
        fitted[t] = 0.0
    for column in range(0, COUNT, WIDTH):
        kind, block = column // candidates.COUNT, evidence.blocks[column // WIDTH]
        row = views.rows[kind]
        predictions = seasons_end(row["period"]) + tested * WIDTH
        for t in range(len(fitted) if row["suitability"] else 0):
            values = broadcast(load(block, predictions + t * WIDTH)) + row["centre"]
            values = out_of_view(values, kind, views.patterns[kind, t], row["offset"])
            fitted[t] += lane_sum(load(weights, column) * least(values, 1e100)) * views.open[t] * size


@kernel
def blend_series(
    scaled: Floats,
    row_weights: Floats,
    histories: Records,
    periods: Ints,  # A rising row for each series, padded with zeros.
    multipliers: Floats,  # By series and step, or with no steps.
    network: Weights,
    means: Floats,
    quantiles: Floats,  # By series, knot and step.
    reports: Records,
    fitted: Floats,  # One-step predictions, aligned with `scaled`. Empty if they are not wanted.
    evidence: Evidence,
    layers: Layers,
    knots: Floats,  # Workspace, by step and knot.
) -> None:
    for series in range(len(histories)):
        history, report = histories[series], reports[series]
        if not history["known"]:
            continue
        sizes = gather_evidence(scaled, row_weights, history, periods[series], len(knots), evidence)
        weigh_candidates(evidence, network, layers)
        report["level_variance"], report["step_variance"] = predict_steps(
            evidence, network, layers, history, sizes, multipliers[series], means[series], knots
        )
        for h in range(len(knots)):
            size = history["size"] * evidence.views.open[history["end"] - history["begin"] + h]
            means[series, h] *= size
            for k in range(len(KNOTS)):
                quantiles[series, k, h] = knots[h, k] * size
        near = layers.weights[MEAN_NEAR]
        report_on(evidence, near, report)
        if len(fitted):
            predict_history(evidence, near, sizes[2], history["size"], fitted[history["begin"] : history["end"]])
