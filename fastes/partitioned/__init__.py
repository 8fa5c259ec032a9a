"""Run a function on data that is larger than memory, a part at a time.

A `Job` is one such call. Each series' rows are first brought into one part. Passes over the parts then find the job's
facts, which are what one series borrows from others, and a last pass runs the job on each part with those facts. The
results become Dask DataFrames, or folders. This package is imported only when such data comes.
"""
