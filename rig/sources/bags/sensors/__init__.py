"""From one kind of ROS message to a sensor's stream."""
