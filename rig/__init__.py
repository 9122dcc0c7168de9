"""The rig as a whole: its settings, clocks, recorder and recordings."""
