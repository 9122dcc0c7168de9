"""Velodyne LiDARs."""
