"""Which measurement belongs to each pixel. Nothing here looks at an image."""
