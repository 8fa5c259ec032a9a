"""How kernels are compiled, and the lanes that they compute on. Nothing else touches numba's internals."""
