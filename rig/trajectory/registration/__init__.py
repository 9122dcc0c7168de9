"""Registering a stretch of scans: flat patches, first steps, then all poses at once."""
