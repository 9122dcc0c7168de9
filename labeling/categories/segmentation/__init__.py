"""Cityscapes ids for each frame, from a model or from its maps."""
