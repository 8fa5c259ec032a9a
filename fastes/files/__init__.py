"""Files as people save them. Imports nothing else from fastes.

From the top: `reading` and `writing`; `series`; `layout`; `dates` and `numbers`; `sources`; `cells`.
"""
