# SHIM
from fastes.results.postprocessing import INTERVAL_95  # noqa: F401
from fastes.results.postprocessing import QUANTILE_COLUMN as SPREAD_COLUMN  # noqa: F401
from fastes.results.postprocessing import RequestedQuantiles as Readout  # noqa: F401
