"""Projectors: their patterns, the windows that show them, and their power and shutter."""
