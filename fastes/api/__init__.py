"""The functions: `forecast`, `backtest`, `accuracy`, `grid_search` and the fitted models."""
