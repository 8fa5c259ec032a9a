# SHIM
from fastes.files.extra_columns import regressor_kind as kind_of_column  # noqa
