"""Files as people save them. It knows nothing of panels or models.

From the top: `planner` and `plans`; `reading` and `writing`; `groups`; `series`, `sections` and `kept`; `layout` and
`fiscal`; `dates` and `numbers`; `sources`; `delimited`, `xlsx`, `excel` and `printing`; `worksheet`; `excel_cells`;
`cells` and `limits`.
"""
