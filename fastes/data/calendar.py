# SHIM
from fastes.data.calendars.calendar import Calendar as Calendar
from fastes.data.calendars.calendar import read_clocks as read_clocks
from fastes.data.calendars.clocks import spans_of as spans_of
