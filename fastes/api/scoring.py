# SHIM
from fastes.evaluation.accuracy import accuracy as accuracy
from fastes.evaluation.aligned import actuals_for as actuals_for
