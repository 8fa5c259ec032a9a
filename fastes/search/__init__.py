"""The grid search: its sets, its scoring plan, the sweep that joins them, and the result."""
