"""What the pictures of a capture say: of the projectors, of movement and of exposure."""
