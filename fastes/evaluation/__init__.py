"""Score forecasts against what happened. Start at `accuracy.py`."""
