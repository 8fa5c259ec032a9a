"""The blend's last stage: average a series' views in the data's units, with intervals that include their spread."""

import numpy as np

from fastes.arrays import Floats, Ints
from fastes.kernels.compiling import kernel
from fastes.kernels.evidence import COST, DISAGREEMENT, MEAN_ALPHA, MEAN_DRIFT
from fastes.kernels.exponentials import exp
from fastes.kernels.history import BEGIN, END
from fastes.kernels.lanes import greatest, least, root
from fastes.kernels.views import AT, IN_LOGS, SEASONS_OUT, SERIES, SHIFT

REACH = 1.85  # Of a 95% interval, in standard deviations. Fitted to real data.
WIDEST_LOG = 2.0  # An upper bound lies at most e^2 times above its forecast.
REPORT = ("alpha", "trend_weight", "season_weight", "log_weight")  # Weighted means over a series' candidates.


@kernel
def combine_views(
    scaled: Floats,
    histories: Ints,
    sizes: Floats,
    places: Ints,
    traits: Floats,
    verdicts: Floats,
    means: Floats,
    variances: Floats,
    view_fitted: Floats,
    moments: Floats,  # By series: the forecast, and the reach of its 95% interval below and above. Zeros at first,
    reports: Floats,  # like these
    fitted: Floats,  # and these, which lie beside `scaled` unless they are empty.
    squares: Floats,
) -> None:
    horizon, end = len(squares), 0
    for series in range(len(sizes)):
        y, size, report = scaled[histories[series, BEGIN] : histories[series, END]], sizes[series], reports[series]
        points, below, above, first = moments[series, 0], moments[series, 1], moments[series, 2], end
        lowest, highest, last, cheapest, total = np.inf, -np.inf, np.nan, np.inf, 0.0
        for value in y:
            lowest, highest, last = least(value, lowest), greatest(value, highest), value if value == value else last
        while end < len(places) and places[end, SERIES] == series:
            cheapest, end = least(verdicts[end, COST], cheapest), end + 1
        for view in range(first, end):
            total += exp(cheapest - verdicts[view, COST])
        for h in range(horizon):
            squares[h] = 0.0
            if first == end:  # The last value, as uncertain as the one change seen, or else as half its own size.
                change = highest - lowest if highest > lowest else abs(last) / 2
                below[h] = above[h] = REACH * REACH * change * change * (h + 1)

        for view in range(first, end):
            weight, in_logs, shift = (
                exp(cheapest - verdicts[view, COST]) / total,
                traits[view, IN_LOGS],
                traits[view, SHIFT],
            )
            report[0] += weight * verdicts[view, MEAN_ALPHA]
            report[1] += weight * verdicts[view, MEAN_DRIFT]
            report[2] += weight * (places[view, SEASONS_OUT] > 0)
            report[3] += weight * in_logs
            for h in range(horizon):
                centre = means[view, h]
                down = up = REACH * root(variances[view, h])
                if in_logs:  # One view must not carry the others far out of the history's scale.
                    centre = least(exp(centre), highest + shift + (highest - lowest) * (1 + 2 * h / len(y)))
                    centre, down, up = (
                        centre - shift,
                        centre * (1 - exp(-down)),
                        centre * (exp(least(up, WIDEST_LOG)) - 1),
                    )
                points[h] += weight * (centre - last)  # Around the last value, so that the squares keep their digits.
                squares[h] += weight * (centre - last) * (centre - last)
                below[h] += weight * down * down
                above[h] += weight * up * up
            for t in range(len(y) if len(fitted) else 0):
                value = view_fitted[places[view, AT] + t]
                fitted[histories[series, BEGIN] + t] += size * weight * (exp(value) - shift if in_logs else value)
        for h in range(horizon):
            among = REACH * REACH * DISAGREEMENT * greatest(squares[h] - points[h] * points[h], 0.0)
            points[h] = size * (points[h] + last)
            below[h], above[h] = size * root(below[h] + among), size * root(above[h] + among)
