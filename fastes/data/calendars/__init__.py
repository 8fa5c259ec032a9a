"""From each series' dates to its `Calendar`, which gives its future dates and its seasonal period."""
