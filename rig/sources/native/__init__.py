"""Reading our own recordings."""
