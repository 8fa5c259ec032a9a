"""Files as people save them. It knows nothing of panels or models.

From the top: `plans`; `reading` and `writing`; `series`, `sections` and `kept`; `layout` and `fiscal`; `dates` and
`numbers`; `sources`; `delimited` and `xlsx`; `cells` and `limits`.
"""
