"""The grid search: its parameter sets, the plan of its backtest, the sweep that scores them, and their ranking."""
