"""Clocks, and the forming of frame sets."""
