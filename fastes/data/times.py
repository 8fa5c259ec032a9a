# SHIM
from fastes.data.calendars.times import Times as Times
from fastes.data.calendars.times import TimeType as TimeType
from fastes.data.calendars.times import as_text as as_text
from fastes.data.calendars.times import as_times as as_times
