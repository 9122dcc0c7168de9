"""The suffixes of loose files, in lower case."""

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm", ".webp", ".jp2")
CLOUD_SUFFIXES = (".pcd", ".ply", ".bin")
