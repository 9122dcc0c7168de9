"""Image files, read into pixels."""
