"""The analyst's toolbox: the verbs that prepare data for a forecast, and those that check one."""
