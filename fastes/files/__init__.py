"""Files as people save them. It knows nothing of panels or models.

From the top: `reading` and `writing`; `series` and `sections`; `layout` and `fiscal`; `dates` and `numbers`; `sources`;
`delimited` and `xlsx`; `cells` and `limits`.
"""
