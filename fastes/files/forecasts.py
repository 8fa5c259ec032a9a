# SHIM
from fastes.files.saved_results import read_forecast as read_forecast
