# SHIM
from fastes.evaluation.aligned import numeric_columns as numeric_columns
