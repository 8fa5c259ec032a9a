"""Effects: demand is a smooth baseline times what is known ahead. They come out first, and go back in last.

`terms` decides what the terms are, and lays them out as `layout` describes. `estimation` fits them to each series,
under the priors that `pooling` finds. `wrapping` wraps any method in the result, which `reporting` puts in a table.
"""
