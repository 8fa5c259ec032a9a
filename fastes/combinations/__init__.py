"""Methods made of others: a mean of several, an AR correction, and saved sets with the blend behind them."""
