"""The frames that get no labels, and why."""

from collections.abc import Iterator, Sequence

import numpy as np

from foundation.arrays import Bytes, Mask
from foundation.timescales import MILLISECOND, SECOND
from labeling.drive.judging.filtering import Fate
from rig.evidence.verdict import trigger_problems
from rig.recordings.recording import MISSING, Recording
from rig.trajectory import Trajectory

STANDING_MPS = 0.3
_STEP_NS = 50 * MILLISECOND
_MOST_CONTRADICTED = 0.25  # of the points on which both geometry and the matcher have an opinion
_FEWEST_OPINIONS = 500


class Skipped(Exception):
    """Its text is the reason."""


def unusable(recording: Recording, sensors: Sequence[str], max_skew_s: float) -> dict[int, str]:
    """What the stamps alone show, by position in the recording."""

    def faults() -> Iterator[tuple[str, Mask]]:
        yield from ((f"{name} is missing", recording.table.members[name] == MISSING) for name in sensors)
        apart = recording.agreement.skew_s > max_skew_s
        yield f"the cameras are over {max_skew_s * 1000:g} ms apart (see --max-skew)", apart
        yield from trigger_problems(recording)

    return {at: reason for reason, flags in reversed(list(faults())) for at in np.flatnonzero(flags).tolist()}


def check_motion(trajectory: Trajectory, at_ns: int, keep_standing: bool) -> None:
    poses = trajectory.T_lidar_lidar(at_ns, [at_ns - _STEP_NS, at_ns + _STEP_NS])
    if not np.isfinite(poses).all():
        raise Skipped("the vehicle's motion is unknown")
    speed_mps = np.linalg.norm(poses[1, :3, 3] - poses[0, :3, 3]) * SECOND / (2 * _STEP_NS)
    # A step that could not be measured, as that of a scan on its own, is no sign of standing.
    if (
        not keep_standing
        and speed_mps + trajectory.error_m(at_ns, at_ns) * SECOND / (2 * _STEP_NS) < STANDING_MPS
    ):
        raise Skipped("the vehicle is standing still (see --keep-standing)")


def check_agreement(found: Bytes) -> None:
    """A scan that belongs to another instant, or a sensor that was knocked in mid-drive, shows only here."""
    against, agreeing = (np.count_nonzero(found == fate) for fate in (Fate.CONTRADICTED, Fate.KEPT_BY_BOTH))
    if against + agreeing > _FEWEST_OPINIONS and against > _MOST_CONTRADICTED * (against + agreeing):
        raise Skipped("the scan and the images disagree")
