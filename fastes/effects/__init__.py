"""Effects: demand is a smooth baseline times what is known ahead. They come out first, and go back in last.

One regression finds them all. `dates`, `holidays`, `events` and `regressors` make its `columns`, and `design` puts
those on each series' rows. `solver` fits series in `batches`, under the priors that `pooling` finds. `effects` holds
the result, `wrapping` puts any method inside it, and `reporting` makes its tables and notes.
"""
