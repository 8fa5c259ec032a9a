"""The ways to forecast. They never import one another."""
