"""Disparity from a rectified pair, by semi-global matching or by a user's network."""
