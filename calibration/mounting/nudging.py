"""Moving a LiDAR or an IMU by hand."""

from dataclasses import asdict, astuple, dataclass, replace

import numpy as np

from calibration.calibration import Calibration
from calibration.geometry import make_transform, motions

R_BODY_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True)
class Nudge:
    """About the sensor's own centre, and along the way that the first camera looks, however it is mounted."""

    roll_deg: float = 0.0
    pitch_deg: float = 0.0
    yaw_deg: float = 0.0
    ahead_mm: float = 0.0
    left_mm: float = 0.0
    up_mm: float = 0.0
    clock_ms: float = 0.0

    def __bool__(self) -> bool:
        return any(astuple(self))


def nudged(calibration: Calibration, name: str, nudge: Nudge) -> Calibration:
    """What a job found of that sensor no longer describes it, so its intervals give way to the nudge."""
    if not nudge:
        return calibration
    mount, first = calibration.mounts[name], next(iter(calibration.cameras.values()), None)
    R_rig_body = first.T_rig_sensor[:3, :3] @ R_BODY_OPTICAL.T if first else np.eye(3)
    turn_deg, shift_mm, _ = np.split(np.array(astuple(nudge)), [3, 6])
    step = motions(np.append(R_rig_body @ np.radians(turn_deg), R_rig_body @ shift_mm / 1000))
    T = make_transform(step[:3, :3] @ mount.T_rig_sensor[:3, :3], mount.T_rig_sensor[:3, 3] + step[:3, 3])
    moved = replace(mount, T_rig_sensor=T, time_offset_s=mount.time_offset_s + nudge.clock_ms / 1000)
    evidence = {job: each for job, each in calibration.evidence.items() if not _solved(each, name)}
    evidence[f"nudged {name}"] = asdict(nudge)
    return replace(calibration, sensors={**calibration.sensors, name: moved}, evidence=evidence)


def _solved(summary: object, name: str) -> bool:
    return (
        isinstance(summary, dict) and isinstance(sensors := summary.get("sensors"), dict) and name in sensors
    )
