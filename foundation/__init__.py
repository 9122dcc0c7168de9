"""What every layer shares: errors, outputs, progress and time scales."""
