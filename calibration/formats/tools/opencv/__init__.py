"""OpenCV's FileStorage."""
