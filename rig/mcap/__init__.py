"""The MCAP container and the ROS 2 messages in it."""
