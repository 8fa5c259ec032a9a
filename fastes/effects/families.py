"""The families of sparse terms, and how far the sizes of each are expected to spread."""

import numpy as np

from fastes.effects.layout import FAMILY

# In the order of fitting. Any holiday comes before each by name, so that a rare one borrows from the rest.
CATEGORIES, EVENTS, ANY_HOLIDAY, HOLIDAYS, NEAR_HOLIDAYS, NEAR_EVENTS, MONTH_DAYS = range(7)
SPREADS = {
    CATEGORIES: 0.3,
    EVENTS: 0.3,
    ANY_HOLIDAY: 0.3,
    HOLIDAYS: 0.2,
    NEAR_HOLIDAYS: 0.1,
    NEAR_EVENTS: 0.1,
    MONTH_DAYS: 0.02,
}
FAMILIES = np.array([(spread, family == MONTH_DAYS) for family, spread in sorted(SPREADS.items())], FAMILY)
