"""What stands in the world: plain lists of solids and materials, which know nothing of rays."""
