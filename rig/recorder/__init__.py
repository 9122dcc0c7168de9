"""Live recording."""
