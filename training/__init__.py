"""Fit the blend's weights. Run `python -m training --help`."""
