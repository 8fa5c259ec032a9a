# SHIM
from fastes.data.calendars.inference import find_patterns as find_patterns
