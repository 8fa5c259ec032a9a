# SHIM
from fastes.files.sheets import open_sheets as open_sheets
