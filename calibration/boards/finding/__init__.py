"""Where a board lies in an image, and which point is which."""
