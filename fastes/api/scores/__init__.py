"""The steps of `accuracy`: line rows up, find their histories, methods and groups, and measure them."""
