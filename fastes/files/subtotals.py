# SHIM
from fastes.files.data_rows import find_subtotal_rows as subtotal_rows  # noqa
