"""From what a user passes to one `Panel`: values, offsets and a calendar for each series."""
