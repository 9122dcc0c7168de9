"""What every layer shares: errors, outputs, progress, time scales, compiled loops, folders and processes."""
