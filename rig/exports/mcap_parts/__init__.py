"""The messages of an MCAP export."""
