# SHIM
from fastes.data.groups import Timeline as Timeline
from fastes.data.groups import sum_groups as summed  # noqa: F401
from fastes.data.groups import sum_levels as summed_levels  # noqa: F401
