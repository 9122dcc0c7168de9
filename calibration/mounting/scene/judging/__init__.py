"""How far to trust what a scene says, and whether a calibration agrees with it."""
