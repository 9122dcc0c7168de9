"""The layout of our own recordings, and their writer."""
