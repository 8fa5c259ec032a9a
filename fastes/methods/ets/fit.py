# SHIM
from fastes.api.fit_result import Fit  # noqa: F401
