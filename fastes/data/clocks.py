# SHIM
from fastes.data.calendars.clocks import DAY as DAY
from fastes.data.calendars.clocks import LAST_WEEKDAY as LAST_WEEKDAY
from fastes.data.calendars.clocks import MONTH as MONTH
from fastes.data.calendars.clocks import PATTERN as PATTERN
from fastes.data.calendars.clocks import RULE as RULE
from fastes.data.calendars.clocks import TICK as TICK
from fastes.data.calendars.clocks import WALL_TICK as WALL_TICK
from fastes.data.calendars.clocks import WEEKDAY as WEEKDAY
from fastes.data.calendars.clocks import Rules as Rules
from fastes.data.calendars.clocks import locate as locate
