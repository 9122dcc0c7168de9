"""The simulated rig in real time."""
