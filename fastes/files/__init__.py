"""Files as people save them. Imports nothing else from fastes.

`reading` sits on `layout` and `series`, which sit on `dates`, `numbers` and `sources`. `writing` goes the other way.
"""
