"""Methods that wrap other methods."""
