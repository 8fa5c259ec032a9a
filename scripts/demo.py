"""A tour in five results: a forecast, its drivers, a total, a search and a fit."""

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
show(
    "All its drinks by week, with the stock that meets 95% of weeks",
    drinks.total(by=[], every="week", quantiles=0.95).round({"forecast": 0}),
)

passengers = fastes.datasets.air_passengers()
show("Monthly airline passengers: smoothing parameters, ranked by backtest", fastes.grid_search(passengers, 12))
show("The same by automatic ETS", fastes.ets(passengers))
