"""Our own recordings."""
