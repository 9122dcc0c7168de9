"""Calibrating and verifying from an ordinary scene: stereo depth against LiDAR depth, and rows against rows."""
