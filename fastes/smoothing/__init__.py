"""The recursion, its inner loops, initial states and variances, and the one description of a model."""
