# SHIM
from fastes.base.errors import import_extra as extra  # noqa
