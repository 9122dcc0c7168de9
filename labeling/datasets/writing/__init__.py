"""Writing datasets: drives a frame at a time, and still scenes whole."""
