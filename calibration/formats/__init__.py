"""Calibration files: ours and other tools'."""
