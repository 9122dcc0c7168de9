"""The metrics, as plain functions over arrays."""
