"""Stereo datasets on disk: ours, KITTI's, DrivingStereo's, Middlebury's and Booster's."""
