"""Writing a rig file with no text editor."""
