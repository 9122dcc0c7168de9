"""Calibration boards: how they are described, and how they are found in an image."""
