"""The default method: a weighted mean of many smoothers."""
