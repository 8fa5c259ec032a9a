# SHIM
from fastes.partitioned.pieces import dtypes_of as dtypes_of
from fastes.partitioned.pieces import unknown_categoricals as open_categoricals  # noqa
from fastes.partitioned.shuffle import DaskSource as Frame  # noqa
