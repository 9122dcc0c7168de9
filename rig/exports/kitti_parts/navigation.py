"""One navigation sample for each frame."""

import numpy as np

from drivers.oxts.samples import SAMPLE
from foundation.arrays import Table
from rig.recordings.navigation import LONGEST_GAP_NS, REACH_NS, NavigationStream

_WRAPPING = ("longitude_rad", "roll_rad", "yaw_rad")


def sample_at(navigation: NavigationStream, time_ns: int) -> Table:
    """A table of one sample, at an instant for which the stream has a pose.

    KITTI took the nearest sample. At 100 Hz that is 5 ms off, or 10 cm at speed, so values are
    interpolated. Codes, and values that only one neighbour knows, are the nearest sample's.
    """
    near = navigation.posed_between(time_ns - REACH_NS, time_ns + REACH_NS)
    closest = int(np.abs(near["time_ns"] - time_ns).argmin())
    sample = near[closest : closest + 1].copy()
    sample["time_ns"] = time_ns
    # Beyond the first or last sample, the step before is carried on, as it is for poses.
    after = int(np.clip(np.searchsorted(near["time_ns"], time_ns), 1, len(near) - 1))
    span_ns = int(near["time_ns"][after] - near["time_ns"][after - 1])
    if not 0 < span_ns <= LONGEST_GAP_NS:
        return sample
    share = (time_ns - int(near["time_ns"][closest])) / span_ns
    for name in SAMPLE.names or ():
        if SAMPLE[name].base == np.float64:
            step = np.nan_to_num(near[name][after] - near[name][after - 1])
            if name in _WRAPPING:
                sample[name] = _wrapped(sample[name] + share * _wrapped(step))
            else:
                sample[name] += share * step
    return sample


def _wrapped(angles: Table) -> Table:
    return angles - 2 * np.pi * np.round(angles / (2 * np.pi))
