"""The steps of the semi-global matcher."""
