# SHIM
from fastes.files.excel import DAY as DAY
from fastes.files.excel import FIRST_YEAR as FIRST_YEAR
from fastes.files.excel import MOMENT as MOMENT
from fastes.files.excel import date_format as date_format
from fastes.files.excel import is_date as is_date
from fastes.files.excel import is_number as is_number
from fastes.files.excel import write_cell as write_cell
