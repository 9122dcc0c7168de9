"""Which points, and which frames, are rejected."""
