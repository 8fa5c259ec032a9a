"""What every method returns: a distribution, `Forecast` on top of it, and the measures of its errors."""
