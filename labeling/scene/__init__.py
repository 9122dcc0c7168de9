"""Dense labels of a still scene, from many pairs under changing projected textures."""
