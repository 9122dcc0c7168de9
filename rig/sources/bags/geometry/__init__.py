"""The calibration that a bag holds."""
