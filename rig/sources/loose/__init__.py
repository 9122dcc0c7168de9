"""Loose images and point clouds, given as NAME=GLOB."""
