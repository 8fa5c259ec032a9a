"""Fitted models: what may be fitted, how it is estimated and chosen, and the `Fit` that results."""
