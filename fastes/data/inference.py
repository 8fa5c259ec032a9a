# SHIM
from fastes.data.calendars.inference import ENOUGH_ROWS as ENOUGH_ROWS
from fastes.data.calendars.inference import FEW_ABSENT as FEW_ABSENT
from fastes.data.calendars.inference import decode_dates as spelt_dates  # noqa: F401
from fastes.data.calendars.inference import fail_mistyped_years as fail_mistyped_years
