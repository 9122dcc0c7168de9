"""Stereo pairs with true disparity, made from nothing but a seed, so that no licence comes with them."""
