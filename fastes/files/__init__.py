"""Read and write files as people save them. This package deals in tables, and knows nothing of panels or models.

`reading.read` goes through `sheets` (the cells), `layout` (the header and the dates), `data_rows`, `column_roles` and
`extra_columns`. The readers of futures, events and saved results use the same steps. `writing` saves tables.
"""
