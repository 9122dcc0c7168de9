"""The IMU's mount and clock, from how it and a LiDAR moved together (hand-eye)."""
