"""What KITTI and DrivingStereo call their cameras and calibration files."""

# The colour pair comes first, as `left` is the rig's frame.
CAMERA_NUMBERS = {"left": 2, "right": 3, "left_grey": 0, "right_grey": 1}
DRIVINGSTEREO_SUFFIXES = {"left": "_101", "right": "_103"}

CAM_TO_CAM = "calib_cam_to_cam.txt"
VELO_TO_CAM = "calib_velo_to_cam.txt"
IMU_TO_VELO = "calib_imu_to_velo.txt"

FOR_RAW_IMAGES = "for raw images"  # our mark in calib_time, the one line that other readers take as text
