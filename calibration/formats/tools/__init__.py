"""Each other tool's format, read and written."""
