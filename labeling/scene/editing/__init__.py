"""What a person changes by hand. It is kept apart from what was computed, and outlives a new run."""
