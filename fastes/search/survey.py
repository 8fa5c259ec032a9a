# SHIM
from fastes.search.window_scoring import survey_windows  # noqa: F401
