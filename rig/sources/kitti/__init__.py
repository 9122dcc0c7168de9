"""KITTI raw drives."""
