# SHIM
from fastes.results.totals import RecentErrors  # noqa: F401
from fastes.results.totals import row_norms as norms  # noqa: F401
from fastes.results.totals import safe_unit as unit_of  # noqa: F401
