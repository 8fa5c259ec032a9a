# SHIM
from fastes.api.forecast_result import Forecast  # noqa: F401
