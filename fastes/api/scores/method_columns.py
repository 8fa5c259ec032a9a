# SHIM
from fastes.evaluation.accuracy import find_methods as method_columns  # noqa: F401
