"""The page that verifies a calibration, and places the LiDAR and the IMU."""
