"""How far a calibration can be trusted, and what would improve it."""
