"""What is measured in one frame set: corners in both images, patches of a scan, and their disparities."""
