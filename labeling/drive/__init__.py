"""Disparity labels for a drive, from its LiDAR scans."""
