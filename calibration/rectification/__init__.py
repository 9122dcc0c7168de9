"""Rectification: turning a pair of cameras into two ideal ones whose rows agree."""

from calibration.calibration import default_pair
from calibration.rectification.framing import Framing
from calibration.rectification.pairs import (
    fits_cameras,
    ideal_camera,
    rectification_of,
    rectified_calibration,
)
from calibration.rectification.warps import Warp, rectified_pixels

__all__ = [
    "Framing",
    "Warp",
    "default_pair",
    "fits_cameras",
    "ideal_camera",
    "rectification_of",
    "rectified_calibration",
    "rectified_pixels",
]
