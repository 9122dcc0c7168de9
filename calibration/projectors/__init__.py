"""Projectors as cameras in reverse: what their Gray codes say of a board."""
