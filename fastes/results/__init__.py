"""What every method returns: a distribution, the tables that are read from it, and the measures of its errors."""
