"""Simulated sensors, which speak as the real ones do."""
