"""The boxes of a detector, and what they correct."""
