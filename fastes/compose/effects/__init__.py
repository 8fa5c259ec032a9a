"""Effects: demand is a smooth baseline times what is known ahead. They come out first, and go back in last.

`design` lays out the terms, which `estimation` fits to each series, under the priors that `pooling` finds. `method`
wraps any other method in the result.
"""
