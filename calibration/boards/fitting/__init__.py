"""Measuring a board's points to a fraction of a pixel, and confirming them."""
