"""The methods behind `forecast` and `backtest`. Each turns a panel and a `Request` into an `Outcome`."""
