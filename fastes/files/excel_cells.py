# SHIM
from fastes.files.excel import DAY as DAY  # noqa
from fastes.files.excel import FIRST_YEAR as FIRST_YEAR  # noqa
from fastes.files.excel import MOMENT as MOMENT  # noqa
from fastes.files.excel import date_format as date_format  # noqa
from fastes.files.excel import is_date as is_date  # noqa
from fastes.files.excel import is_number as is_number  # noqa
from fastes.files.excel import write_cell as write_cell  # noqa
