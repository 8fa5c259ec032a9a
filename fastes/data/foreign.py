# SHIM
from fastes.data.dataframes import as_table as as_table
from fastes.data.dataframes import column_names as column_names
