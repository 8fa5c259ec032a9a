"""A forecast as plain arrays."""

import fastes

BANDS = ["forecast-lo-95", "forecast-lo-80", "forecast", "forecast-hi-80", "forecast-hi-95"]


def points(y, horizon=8, **options):
    return fastes.forecast(y, horizon, **options).table.forecast.to_numpy()


def bands(y, horizon=8, **options):
    return fastes.forecast(y, horizon, **options).table[BANDS].to_numpy()
