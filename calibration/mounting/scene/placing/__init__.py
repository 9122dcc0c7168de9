"""Bringing a LiDAR near enough to its cameras for exact matching, from a poor start or from none."""
