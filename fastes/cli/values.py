# SHIM
from fastes.cli.options import split_names as listed  # noqa: F401
