# SHIM
from fastes.data.reading import WHOLE_PLAN as WHOLE_PLAN
from fastes.data.reading import panel_with as panel_with
from fastes.data.reading import replace_future as with_future  # noqa: F401
