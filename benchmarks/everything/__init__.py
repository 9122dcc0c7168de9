"""Every command, Python call and window action, timed on a small input and on one ten times as large."""
