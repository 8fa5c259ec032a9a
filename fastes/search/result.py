# SHIM
from fastes.api.search_result import Search  # noqa: F401
