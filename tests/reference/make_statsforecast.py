"""Write statsforecast.json. It needs the packages statsforecast and numpy."""

import json
from pathlib import Path

import numpy as np
from statsforecast import models

random, t = np.random.default_rng(0), np.arange(48)
slow, lumpy = random.poisson(0.4, 48), random.poisson(12, 48) * (random.random(48) < 0.3)
walk = 100 + random.normal(0.5, 3, 48).cumsum()
seasonal = (100 + t + random.normal(0, 2, 48).cumsum()) * (1 + 0.3 * np.sin(2 * np.pi * t / 12))
intermittent = {"croston": models.CrostonClassic(), "sba": models.CrostonSBA(), "tsb": models.TSB(0.1, 0.1)}
runs = [(name, model, y) for name, model in intermittent.items() for y in (slow, lumpy)]
runs += [("theta", models.Theta(12), y.round(1)) for y in (walk, seasonal, seasonal - 120)]
cases = [
    {"method": name, "y": y.tolist(), "forecast": model.forecast(y.astype(float), 6)["mean"].tolist()}
    for name, model, y in runs
]
Path(__file__).with_name("statsforecast.json").write_text("[" + ",\n".join(map(json.dumps, cases)) + "]\n")
