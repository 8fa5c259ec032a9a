"""ETS models by their letters, as keywords for `fastes.ets`."""

KINDS = {"N": "none", "A": "add", "Ad": "add", "M": "mul", "Md": "mul"}
RATES = ["alpha", "beta", "gamma", "phi"]


def named(error, trend, season):
    return {"error": KINDS[error], "trend": KINDS[trend], "seasonal": KINDS[season], "damped": trend.endswith("d")}


def known(error, trend, season):
    """A whole model, with nothing left to estimate."""
    seasons = {"N": None, "A": [9, 5, -10, -4], "M": [1.1, 1.05, 0.9, 0.95]}
    initial = {"level": 100, "trend": {"N": None, "A": 0.5, "M": 1.004}[trend[0]], "season": seasons[season]}
    rates = {"alpha": 0.3, "beta": 0.05 if trend != "N" else None, "gamma": 0.3 if season != "N" else None}
    return {**named(error, trend, season), **rates, "phi": 0.9 if "d" in trend else None, "initial": initial}
