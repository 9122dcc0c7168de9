"""ROS 1 and ROS 2 bags that other tools recorded, and our own MCAP exports."""
