# SHIM
from fastes.smoothing.model_checks import check_runnable as check_runnable  # noqa
from fastes.smoothing.model_checks import kind_columns as kind_columns
from fastes.smoothing.model_checks import parse_kind_column as kinds_in  # noqa
from fastes.smoothing.model_checks import name_search_table as table_of_winners  # noqa
