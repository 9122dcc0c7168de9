"""What makes the cameras expose."""
