# SHIM
from fastes.data.calendars.numbering import DATES as DATES
from fastes.data.calendars.numbering import Numbering as Numbering
from fastes.data.calendars.numbering import find_numbering as find_numbering
