"""The benchmark methods: naive, seasonal naive, mean, drift and moving average."""
