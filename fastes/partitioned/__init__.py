"""Run a verb on data that is larger than memory, a part at a time. It is imported only when such data comes.

`arranging` brings each series' rows into one part, `settling` runs the parts until they agree on the facts of the whole
table, and `tables` and `saving` deliver the results as Dask DataFrames or as folders.
"""

from fastes.base.extras import extra

extra("dask", "dask", "Data in parts")
