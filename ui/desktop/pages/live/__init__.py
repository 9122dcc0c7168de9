"""Watching and recording a live rig."""
