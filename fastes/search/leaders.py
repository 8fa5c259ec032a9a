# SHIM
from fastes.search.ranking import find_leaders  # noqa: F401
