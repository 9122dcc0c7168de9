"""Placing a LiDAR among cameras from still poses of a board that both see."""
