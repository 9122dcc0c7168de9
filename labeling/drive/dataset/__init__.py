"""Where the labels go, and what can be done with them there."""
