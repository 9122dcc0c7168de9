"""How far a sound calibration may lie from what a scene says.

Two methods agree only as well as the lenses and the lasers fit their models, so the tolerance follows the misfit
that the recording itself shows. A pose that was found from a scene shares those errors, and is held closer.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.result import SIGMAS_95
from calibration.mounting.scene.evidence import SceneEvidence, SceneFit
from calibration.mounting.scene.judging.trust import misfit_rad

ENOUGH_VIEWS = 4  # to show that a rig is perfect, or that a small departure is no accident
_SCENE_JOBS = "lidar_scene", "verify"
_MATCHING_PX = 0.09  # a misfit that matching leaves on a perfect rig
_ORDINARY_DEG = 0.008  # beyond that, from which a rig counts as ordinary. KITTI's has twice as much.
_SCATTERS_PX = 0.12, 0.17  # of a perfect and of an ordinary rig. KITTI's is 0.22.


@dataclass(frozen=True)
class Tolerance:
    camera_deg: float
    lidar_deg: float
    lidar_m: float
    lidar_s: float


_PERFECT = Tolerance(0.03, 0.06, 0.025, 0.003)
_ORDINARY_FROM_SCENE = Tolerance(0.12, 0.14, 0.15, 0.01)
_ORDINARY = Tolerance(0.15, 0.30, 0.20, 0.02)


def tolerance_for(given: Calibration, evidence: SceneEvidence, solved: SceneFit) -> Tolerance:
    job, stated = _origin(given, evidence.placed_lidar)
    ordinary = _ORDINARY_FROM_SCENE if job in _SCENE_JOBS else _ORDINARY
    share = ordinariness(solved)
    limits = zip(astuple(_PERFECT), astuple(ordinary), strict=True)
    camera_deg, lidar_deg, lidar_m, lidar_s = (float(np.interp(share, (0, 1), each)) for each in limits)
    if job not in _SCENE_JOBS:
        # A calibration is not faulted for an error that it owns up to.
        lidar_deg = min(float(np.hypot(lidar_deg, 3 / SIGMAS_95 * stated[0])), _ORDINARY.lidar_deg)
        lidar_m = min(float(np.hypot(lidar_m, 3 / SIGMAS_95 * stated[1])), _ORDINARY.lidar_m)
    return Tolerance(camera_deg, lidar_deg, lidar_m, lidar_s)


def ordinariness(solved: SceneFit) -> float:
    """0 for a perfect rig, 1 or more for an ordinary one: by its misfit, or its corners' scatter about their rows."""
    excess_deg = np.degrees(misfit_rad(solved) - _MATCHING_PX / solved.focal_px)
    scatter = np.interp(solved.fit.noises[0], _SCATTERS_PX, (0, 1))
    return float(max(excess_deg / _ORDINARY_DEG, scatter, solved.frame_sets < ENOUGH_VIEWS))


def _origin(given: Calibration, lidar: str | None) -> tuple[str | None, tuple[float, float]]:
    """The job whose pose is nearest to the LiDAR's, and its widest 95 % intervals in degrees and metres."""
    found = []
    for job, summary in given.evidence.items() if lidar in given.mounts else ():
        try:
            own: Mapping[str, Any] = summary["sensors"][lidar]
            apart = np.abs(
                np.array(own["T_rig_sensor"], float) - given.mounts[lidar or ""].T_rig_sensor
            ).max()
            degrees, metres = (float(max(own[key])) for key in ("rotation_95_deg", "translation_95_m"))
        except KeyError, TypeError, ValueError:  # evidence is free-form, and most is of other things
            continue
        if np.isfinite([apart, degrees, metres]).all():
            found.append((apart, job, (degrees, metres)))
    return min(found)[1:] if found else (None, (0.0, 0.0))
