"""Enlarging a disparity map with sharp edges, by a two-mode Laplace network (Tosi et al., CVPR 2021)."""
