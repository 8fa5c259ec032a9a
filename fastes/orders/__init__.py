"""From a forecast to an order: the items' terms, the order that meets them, and a replay of the past."""
