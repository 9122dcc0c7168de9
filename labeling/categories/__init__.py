"""Semantic labels for the test frames of a dataset, from a segmentation and the boxes of a detector."""
