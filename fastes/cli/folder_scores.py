# SHIM
from fastes.cli.scoring import backtest_scores as overall  # noqa
from fastes.evaluation.accuracy import backtest_sums as sums_of  # noqa
