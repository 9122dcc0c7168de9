"""One page for each task."""
