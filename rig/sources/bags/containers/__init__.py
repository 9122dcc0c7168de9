"""The three file formats in which ROS stores messages.

rosbags is not used for this: it reads nothing from a cut file, and cannot give a message by its place.
"""
