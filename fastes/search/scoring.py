# SHIM
from fastes.search.window_scoring import LEADERS, SUMS, WINDOWS, Scoring  # noqa: F401
from fastes.search.window_scoring import SetRange as Span  # noqa: F401
from fastes.search.window_scoring import score_sets as sweep  # noqa: F401
