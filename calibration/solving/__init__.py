"""From views of a board to calibrated cameras."""
