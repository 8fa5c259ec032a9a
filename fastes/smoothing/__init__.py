"""Exponential smoothing itself, which searches, fits and the blend all build on.

Start with `recursion`, which is one step of every model. `model` describes a model, `initial_states` starts it,
`smoothers` runs one model on each series, and `inner_loops` runs many models side by side on one series.
"""
