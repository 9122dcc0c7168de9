"""Calibrating the cameras, live or from a recording."""
