# SHIM
from fastes.partitioned.pieces import Source as Source
from fastes.partitioned.shuffle import arrange_parts as arranged  # noqa
