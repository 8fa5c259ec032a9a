# SHIM
from fastes.data.calendars.patterns import Pattern as Pattern
from fastes.data.calendars.patterns import month_starts as month_starts
from fastes.data.calendars.patterns import months_of as months_of
