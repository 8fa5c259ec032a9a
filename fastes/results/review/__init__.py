"""`Forecast.exceptions`: what a planner should look at, with the largest volume at stake first."""
