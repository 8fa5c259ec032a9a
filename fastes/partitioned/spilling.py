# SHIM
from fastes.partitioned.shuffle import shuffle_on_disk as spilled  # noqa
