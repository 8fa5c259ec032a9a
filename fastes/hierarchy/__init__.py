"""Forecast the sums of a hierarchy too, and reconcile the series with them."""
