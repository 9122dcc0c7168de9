"""The steps of a KITTI export."""
