"""KITTI's calibration files, and DrivingStereo's, which follow them."""
