"""A tour in six results: a forecast, its drivers, a total, orders, a search and a fit."""

import pandas as pd

import fastes


def show(title, *results):
    print(f"\n== {title} ==", *results, sep="\n")


show("Weekly demand for 1,000 made-up SKUs", fastes.forecast(fastes.datasets.skus(1000), 8))

drinks = fastes.forecast(fastes.datasets.grocery(), 28, regressors=["price", "promotion"], holidays="US", pool=True)
effects = drinks.effects.query("unique_id == 'coffee'").set_index("effect").drop(columns="unique_id")
show(
    "What moves coffee, in a made-up shop with prices, promotions and holidays",
    effects.loc[["price", "promotion", "Thanksgiving Day"]].round(2),
)
show("All its drinks by week", drinks.total(by=[], every="week").round({"forecast": 0}))

stock = pd.DataFrame({"unique_id": ["coffee", "tea"], "on_hand": [400, 150], "lead_time": 3, "service": 0.95})
orders = drinks.orders(stock, review=7).set_index("unique_id")
show(
    "This week's orders, for a 95% chance that no demand goes short",
    orders[["order", "service", "fill_rate", "stock"]].round(2),
)

passengers = fastes.datasets.air_passengers()
show("Monthly airline passengers: smoothing parameters, ranked by backtest", fastes.grid_search(passengers, 12))
show("The same by automatic ETS", fastes.ets(passengers))
