"""`forecast`, `backtest` and `accuracy`."""
