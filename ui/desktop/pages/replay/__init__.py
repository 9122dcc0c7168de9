"""Playing any source."""
