"""Finding the board in scans: roughly among clutter, and then ray by ray."""
