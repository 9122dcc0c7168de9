"""One ray-cast world for every simulated sensor. Only `scenes` and `casting` load numba."""
