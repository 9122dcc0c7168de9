"""Scoring predicted disparities against a dataset, by the benchmarks of KITTI, DrivingStereo and Booster."""
