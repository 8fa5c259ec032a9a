"""The standard Theta method."""
