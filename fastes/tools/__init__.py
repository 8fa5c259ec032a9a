"""The analyst's toolbox: functions that prepare data for a forecast, and those that check its residuals."""
