"""Numba kernels. They see arrays only: labels, checks and warnings belong to the layers above."""
