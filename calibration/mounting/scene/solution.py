"""A LiDAR's pose and clock from the evidence of a drive, with what may be said of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.result import MountResult, SolvedSensor, Undetermined, notes_on_others
from calibration.mounting.scene.evidence import SceneEvidence, SceneFit
from calibration.mounting.scene.judging.departures import (
    SIGMAS,
    Reading,
    corrected,
    read_departures,
    yaw_axis,
)
from calibration.mounting.scene.judging.faults import faults_of
from calibration.mounting.scene.judging.scores import overlays, residuals
from calibration.mounting.scene.judging.tolerances import tolerance_for
from calibration.mounting.scene.judging.trust import lidar_covariance, misfit_rad
from calibration.mounting.scene.judging.verification import rectification_notes, why_no_lidar
from foundation.arrays import Floats
from foundation.errors import Refusal

HOW_TO_DRIVE = "Drive by daylight past buildings, parked cars and poles, with a turn and a change of speed."
# Halves of 95 % intervals, in degrees and metres.
_WORTH_IMPROVING = 0.1, 0.03
_DOUBTFUL = 0.3, 0.08
_USELESS = 1.0, 0.25
_OFFSET_SHOWS_S = 0.002  # a standard deviation
_USUAL_RANGE_M = 25.0  # at which a misfit passes for a shift
_MATCHING_BIAS_PX = 0.05  # the same in every frame, so no number of them averages it away


def solve_lidar(evidence: SceneEvidence, given: Calibration) -> MountResult:
    """The cameras stay as given, unless they have plainly turned against each other."""
    if (lidar := evidence.placed_lidar) is None:
        raise Refusal(f"'{evidence.lidar}' could not be placed. {why_no_lidar(evidence)} {HOW_TO_DRIVE}")
    solved, timed = _with_clock_if_it_shows(evidence, given, lidar)
    misfit, tolerance = misfit_rad(solved), tolerance_for(given, evidence, solved)
    refuse_faults(evidence, given, solved)
    held = [] if timed else [Undetermined("time_offset", "time offset")]
    sensors = {lidar: SolvedSensor(stated_covariance(solved, lidar), held)}
    looseness = f"The scene leaves {sensors[lidar].looseness(lidar)}."
    # A search in a plain scene may have ended at the wrong one of many poses that fit.
    if sensors[lidar].exceeds(*_DOUBTFUL if evidence.searched else _USELESS):
        raise Refusal(f"{looseness} {HOW_TO_DRIVE}")
    reading = read_departures(evidence, given, solved, tolerance)
    turned = [name for name in reading.moved if name != lidar]
    cameras = corrected(given, reading, turned, tolerance)
    result = replace(cameras, sensors={**cameras.sensors, lidar: solved.calibration.mounts[lidar]})
    sensors |= {name: reading.departures[name].sensor for name in turned}
    scores = residuals(evidence, given, solved.calibration, leave_out=True, timed=timed)
    doubts = [looseness] * sensors[lidar].exceeds(*_DOUBTFUL)
    yaw_deg, offset_px = _yaw_error(evidence, given, reading)
    return MountResult(
        "lidar_scene",
        result,
        given,
        sensors,
        scores,
        facts=list(_facts(evidence, yaw_deg, offset_px, bool(turned), misfit)),
        notes=list(_notes(evidence, given, result, lidar)),
        advice=[HOW_TO_DRIVE] * (not timed or sensors[lidar].exceeds(*_WORTH_IMPROVING)),
        doubts=doubts,
        details={
            "frames_used": [evidence.shots[view].frame for view in evidence.depths[evidence.pair]],
            "agreement": evidence.agreement,
            "stereo_yaw_error_deg": yaw_deg,
            "disparity_offset_px": offset_px,
            "misfit_deg": np.degrees(misfit),
        },
        overlays=list(overlays(evidence, given, result)),
    )


def refuse_faults(evidence: SceneEvidence, given: Calibration, solved: SceneFit) -> None:
    if fault := next(faults_of(evidence, given, solved), None):
        raise Refusal(fault)


def skew_notes(evidence: SceneEvidence) -> Iterator[str]:
    if evidence.may_be_skewed:
        yield "The scans could not be deskewed, so the result is right only if the rig stood still."


def stated_covariance(solved: SceneFit, lidar: str) -> Floats:
    """With what the lenses' and lasers' misfit may have passed for."""
    covariance = lidar_covariance(solved, lidar)
    unseen_rad = np.hypot(misfit_rad(solved), _MATCHING_BIAS_PX / solved.focal_px)
    hidden = unseen_rad * np.repeat([1, _USUAL_RANGE_M, 0], [3, 3, 1])[: len(covariance)]
    # A turn about the line of sight moves a pixel only by its distance from the middle, so the same bias hides more.
    rows = solved.observations[0]
    lever = np.sqrt(np.mean(1 - rows.values["first"][2][rows.seen] ** 2))
    roll = solved.calibration.T(lidar, solved.anchor)[:3, 2] * _MATCHING_BIAS_PX / solved.focal_px / lever
    covariance[:3, :3] += np.outer(roll, roll)
    return covariance + np.diag(hidden**2)


def _with_clock_if_it_shows(evidence: SceneEvidence, given: Calibration, lidar: str) -> tuple[SceneFit, bool]:
    """At a steady speed on a straight road, a time offset is just a shift."""
    if evidence.timed:
        solved = evidence.solve(given)
        sigma_s = np.sqrt(lidar_covariance(solved, lidar)[-1, -1])
        change_s = solved.calibration.time_offset_s(lidar) - given.time_offset_s(lidar)
        if sigma_s < max(_OFFSET_SHOWS_S, abs(change_s) / SIGMAS):
            return solved, True
    return evidence.solve(given, timed=False), False


def _yaw_error(evidence: SceneEvidence, given: Calibration, reading: Reading) -> tuple[float, float]:
    """By how much the second camera looks further inwards than given, and what that adds to each disparity."""
    first, second = evidence.pair
    inwards_rad = -float(reading.departures[second].step @ yaw_axis(given, second, first))
    return float(np.degrees(inwards_rad)), -inwards_rad * float(given.cameras[first].K[0, 0])


def _facts(
    evidence: SceneEvidence, yaw_deg: float, offset_px: float, turned: bool, misfit: float
) -> Iterator[str]:
    depths = evidence.depths[evidence.pair]
    edges = sum(len(each) for found in evidence.edges.values() for each in found.values())
    yield (
        f"Compared {sum(map(len, depths.values())):,} surface patches and {edges:,} edges in {len(depths)} frame "
        f"sets. The two depths agree on {evidence.agreement:.0%} of the upright surfaces."
    )
    yield (
        f"The pair's own yaw error is {abs(yaw_deg):.3f}° {'inwards' if yaw_deg > 0 else 'outwards'}, which adds "
        f"{offset_px:+.2f} px to each disparity. The solve allows for it, and "
        + (
            f"corrects '{evidence.pair[1]}', which is out of tolerance."
            if turned
            else "leaves the cameras as given."
        )
    )
    yield f"The lenses and lasers misfit their models by {np.degrees(misfit):.3f}°, which the intervals include."


def _notes(evidence: SceneEvidence, given: Calibration, result: Calibration, lidar: str) -> Iterator[str]:
    yield from skew_notes(evidence)
    yield from rectification_notes(evidence, result)
    if evidence.searched and lidar in given.sensors:
        yield f"The given pose of '{lidar}' was too far off to start from, so it was searched for."
    yield from notes_on_others(given, result, [lidar])
