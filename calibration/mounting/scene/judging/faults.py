"""What is wrong with a rig that no pose would put right."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.scene.evidence import SceneEvidence, SceneFit
from calibration.mounting.scene.fitting import MOVES, TURNS, fit_sensors
from calibration.mounting.scene.judging.departures import SIGMAS, Departure, read_departures
from calibration.mounting.scene.judging.tolerances import Tolerance, ordinariness, tolerance_for
from calibration.mounting.scene.judging.trust import misfit_rad
from calibration.mounting.scene.observations import nearness
from calibration.mounting.scene.placing.alignment import CONVINCING
from calibration.solving.residuals.corners import place_block

_MOST_MISFIT_PX = 1.2  # of the working images. KITTI's is 0.3.
_BASELINE_SHARES = 0.007, 0.05  # allowed a perfect and an ordinary rig. Parts of KITTI's drive show 2 to 4 %.
_MOST_BEHIND = 0.6  # of the corners
_BEHIND_RAD = np.radians(0.2)  # a disparity below zero
_PARTS_EXCESS = 1.5  # times the tolerance, since a few frames are noisier than all
_LEAST_IN_A_PART = 3
_IN_PARTS = "Fix the mount, and take each part alone with --frames."


def faults_of(evidence: SceneEvidence, given: Calibration, solved: SceneFit) -> Iterator[str]:
    """Each would also set off those after it, so the first is the one to tell."""
    first, second = evidence.pair
    tolerance = tolerance_for(
        replace(given, evidence={}), evidence, solved
    )  # parts of a drive share no errors
    if apart := _frames_apart(evidence, solved, tolerance):
        yield f"'{first}' and '{second}' turned against each other on the way, by frame {apart[0]}. {_IN_PARTS}"
    if (misfit_px := max(solved.fit.noises[0], misfit_rad(solved) * evidence.focal_px)) > _MOST_MISFIT_PX:
        own_px = misfit_px * given.cameras[first].K[0, 0] / evidence.focal_px
        yield (
            f"However they are turned, the sensors disagree by {own_px:.1f} px. A lens has changed, or the "
            "calibration or the laser table is another rig's. Run `stereorig calibrate cameras`."
        )
    if _share_behind(evidence, solved.calibration) > _MOST_BEHIND:
        yield f"Most disparities of '{first}' and '{second}' are negative. The two seem to be swapped."
    if excess := _baseline_excess(evidence, solved):
        yield (
            f"Distances by '{evidence.lidar}' are {100 * excess:+.1f} % from those by '{first}' and '{second}'. "
            "Check their baseline with a tape, and the size of the board that they were calibrated with."
        )
    yield from _changes_on_the_way(evidence, solved.calibration, tolerance)


def _baseline_excess(evidence: SceneEvidence, solved: SceneFit) -> float | None:
    """How much longer the LiDAR would have the baseline, as a share, if that is beyond the tolerance.

    A wrong length looks like misfit, and would widen its own tolerance, so that is taken from the fit that frees it.
    """
    guessed = evidence.searched and (evidence.agreement or 0) < CONVINCING
    if not (lidar := evidence.placed_lidar) or guessed:
        return None
    other = evidence.pair[evidence.pair[0] == solved.anchor]
    free = {name: TURNS for name in evidence.cameras if name != solved.anchor} | {other: MOVES, lidar: MOVES}
    at, fit = fit_sensors(solved.calibration, solved.observations, free, evidence.timed, most_steps=4)
    baseline, given_m = (
        at.T(other, solved.anchor)[:3, 3],
        np.linalg.norm(solved.calibration.T(*evidence.pair)[:3, 3]),
    )
    length_m = np.linalg.norm(baseline)
    variance = solved.repeats * baseline @ fit.covariance(place_block(other))[3:, 3:] @ baseline / length_m**2
    allowed = np.interp(ordinariness(replace(solved, calibration=at, fit=fit)), (0, 1), _BASELINE_SHARES)
    excess = float(length_m / given_m - 1)
    return excess if abs(excess) > allowed + SIGMAS * np.sqrt(variance) / given_m else None


def _share_behind(evidence: SceneEvidence, at: Calibration) -> float:
    T, rows = at.T(*evidence.pair), evidence.rows[evidence.pair].values()
    near = np.concatenate([nearness(each.first.T, T[:3, :3] @ each.second.T, T[:3, 3:]) for each in rows])
    return float(np.mean(near * np.linalg.norm(T[:3, 3]) < -_BEHIND_RAD))


def _frames_apart(evidence: SceneEvidence, solved: SceneFit, tolerance: Tolerance) -> list[int]:
    """Those whose rows, on either side of the image, are not like the first one's. One alone may be a bad exposure."""
    rows = evidence.observations(solved.calibration)[0]
    angles = rows.angles(solved.fit.unknowns)
    sides = np.array(
        [
            [np.median(half) for half in np.array_split(misses[seen][np.argsort(across[seen])], 2)]
            for misses, across, seen in zip(angles, rows.values["first"][0], rows.seen, strict=True)
        ]
    )
    apart = np.degrees(np.abs(sides - sides[0]).max(axis=1)) > _PARTS_EXCESS * tolerance.camera_deg
    return (
        [evidence.shots[view].frame for view in rows.views[apart]] if 1 < apart.sum() < len(apart) - 1 else []
    )


def _changes_on_the_way(evidence: SceneEvidence, at: Calibration, tolerance: Tolerance) -> Iterator[str]:
    views = sorted(evidence.depths.get(evidence.pair, ()))
    count = max(len(views) // 4, _LEAST_IN_A_PART)
    if len(views) < 2 * count:
        return
    early, late = (
        read_departures(evidence, at, evidence.solve(at, views=part), tolerance).departures
        for part in (views[:count], views[-count:])
    )
    for name in filter(None, [evidence.pair[1], evidence.placed_lidar]):
        a, b = early[name], late[name]
        between = Departure(b.step - a.step, a.covariance + b.covariance, a.allowed)
        if between.excess() > _PARTS_EXCESS:
            yield (
                f"'{name}' turned against '{evidence.pair[0]}' by about "
                f"{np.degrees(np.linalg.norm(between.step[:3])):.2f}° between frames "
                f"{evidence.shots[views[0]].frame} and {evidence.shots[views[-1]].frame}. {_IN_PARTS}"
            )
