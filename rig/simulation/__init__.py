"""The simulated rig, which stands outside the drivers and knows the truth."""
