"""Where a LiDAR or an IMU sits on the rig, and how its clock differs."""
