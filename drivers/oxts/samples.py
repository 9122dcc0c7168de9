"""The navigation sample: one row of what a GPS/IMU knows, in the project's axes."""

import numpy as np

from foundation.arrays import Table

# Bodies are x forward, y left, z up and the world is east, north, up. Unknown is NaN, or -1 for a code.
SAMPLE = np.dtype(
    [
        ("time_ns", "i8"),
        ("latitude_rad", "f8"),
        ("longitude_rad", "f8"),
        ("altitude_m", "f8"),
        ("roll_rad", "f8"),  # R_world_body = Rz(yaw) Ry(pitch) Rx(roll)
        ("pitch_rad", "f8"),
        ("yaw_rad", "f8"),
        ("velocity_mps", "f8", 3),  # world axes
        ("acceleration_mps2", "f8", 3),  # body axes; z reads +9.8 at rest
        ("angular_rate_radps", "f8", 3),  # body axes
        ("position_accuracy_m", "f4", 3),  # world axes
        ("velocity_accuracy_mps", "f4", 3),
        ("attitude_accuracy_rad", "f4", 3),  # roll, pitch, yaw
        ("status", "i2"),  # NCOM's codes, as are the modes
        ("satellites", "i2"),
        ("position_mode", "i2"),
        ("velocity_mode", "i2"),
        ("attitude_mode", "i2"),
    ]
)


def unknown_samples(count: int) -> Table:
    """Samples in which nothing is known yet."""
    samples = np.empty(count, SAMPLE)
    for name in SAMPLE.names or ():
        samples[name] = np.nan if SAMPLE[name].base.kind == "f" else -1
    return samples
