"""The fields of an NCOM structure-A packet, and what its codes mean."""

import numpy as np

PACKET = np.dtype(
    [
        ("sync", "u1"),
        ("milliseconds", "<u2"),  # within the GPS minute
        ("acceleration", "u1", (3, 3)),  # three-byte integers, 1e-4 m/s²; forward, right, down
        ("angular_rate", "u1", (3, 3)),  # 1e-5 rad/s
        ("status", "u1"),
        ("checksum_1", "u1"),
        ("latitude_rad", "<f8"),
        ("longitude_rad", "<f8"),
        ("altitude_m", "<f4"),
        ("velocity", "u1", (3, 3)),  # 1e-4 m/s; north, east, down
        ("attitude", "u1", (3, 3)),  # 1e-6 rad; heading, pitch, roll
        ("checksum_2", "u1"),
        ("channel", "u1"),
        ("channel_data", "u1", 8),
        ("checksum_3", "u1"),
    ]
)

INITIALISING, LOCKING, LOCKED = 2, 3, 4
STATUS_ONLY = 10
TRIGGER_STATUSES = (20, 21, 22)
STATUS_NAMES = {
    0: "invalid",
    1: "raw IMU data only",
    INITIALISING: "initialising",
    LOCKING: "locking",
    LOCKED: "locked",
    6: "firmware expired",
    7: "firmware blocked",
}

TIME_CHANNEL, UTC_CHANNEL = 0, 16
POSITION_ACCURACY_CHANNEL, VELOCITY_ACCURACY_CHANNEL, ATTITUDE_ACCURACY_CHANNEL = 3, 4, 5
FALLING_EDGE_CHANNEL, RISING_EDGE_CHANNEL = 24, 43
EVENT_CHANNELS = (FALLING_EDGE_CHANNEL, RISING_EDGE_CHANNEL, 65, 79, 80, 81)

_FIXES = ["Doppler", "plain GPS", "differential", "RTK float", "RTK integer"]
POSITION_MODE_NAMES = {
    **{first + step: name for first in (2, 12, 20, 25) for step, name in enumerate(_FIXES)},
    **{7: "SBAS", 8: "OmniSTAR", 9: "OmniSTAR", 17: "OmniSTAR", 18: "CDGPS", 30: "PPP converging", 31: "PPP"},
}
"""Modes not named here mean that there is no satellite fix."""
