# SHIM
from fastes.evaluation.training_data import Backtest as Backtest
from fastes.evaluation.training_data import History as History
from fastes.evaluation.training_data import histories_of as histories_of
