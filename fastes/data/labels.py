# SHIM
from fastes.data.groups import find_constant_columns as other_labels  # noqa: F401
