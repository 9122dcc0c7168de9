"""Basler cameras through pypylon."""
