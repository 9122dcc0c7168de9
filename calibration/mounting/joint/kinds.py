"""A board, a scene and a drive's motions, each as a part of the joint problem."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from calibration.calibration import Calibration
from calibration.least_squares.problem import POSE, Observations, Unknowns
from calibration.least_squares.solver import Fit, solve
from calibration.mounting.board.evidence import BoardEvidence
from calibration.mounting.board.poses import only_turning
from calibration.mounting.board.scores import scores_by_frame
from calibration.mounting.imu.solution import ImuEvidence, differences_by_frame
from calibration.mounting.joint.parts import Part, Scores, root_of_excess
from calibration.mounting.result import calibration_at, time_offset_block
from calibration.mounting.scene.evidence import SceneEvidence
from calibration.mounting.scene.judging.scores import residuals
from calibration.mounting.scene.judging.trust import misfit_rad
from calibration.mounting.scene.solution import stated_covariance
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats


def board_part(evidence: BoardEvidence, lidar_covariance: Floats, given: Calibration, anchor: str) -> Part:
    cameras = [name for name in evidence.seen.misses_px if name != anchor]
    places = {place_block(name): given.sensors[name].T_rig_sensor for name in cameras}
    start = Unknowns({**evidence.unknowns.shared, **places}, evidence.unknowns.views)
    alone = solve(start, evidence.observations(), [*evidence.beliefs, *only_turning(given.cameras, cameras)])
    frames = [shot.frame for shot in evidence.seen.views]

    def observations(hidden: Collection[int]) -> list[Observations]:
        return evidence.without([view for view, frame in enumerate(frames) if frame in hidden]).observations()

    blocks = place_block(evidence.lidar), *places
    return Part(
        "board",
        alone,
        blocks,
        _widened(alone, blocks, lidar_covariance),
        evidence.beliefs,
        [frames[view] for view in evidence.ranges],
        observations,
        lambda at: scores_by_frame(evidence, at),
    )


def scene_part(evidence: SceneEvidence, given: Calibration, timed: bool) -> Part:
    solved, lidar = evidence.solve(given, timed=timed), evidence.placed_lidar
    assert lidar is not None
    cameras = [name for name in evidence.cameras if name != solved.anchor]
    clocks = [block for block in [time_offset_block(lidar)] if block in solved.fit.unknowns.shared]
    blocks = place_block(lidar), *clocks, *map(place_block, cameras)
    covariance = _widened(solved.fit, blocks, stated_covariance(solved, lidar))
    turns = np.append(np.zeros(POSE + len(clocks)), np.tile([1, 1, 1, 0, 0, 0], len(cameras)))
    nuisances = {each.block: each for some in solved.observations for each in some.nuisances}

    def observations(hidden: Collection[int]) -> list[Observations]:
        kept = [view for view, shot in enumerate(evidence.shots) if shot.frame not in hidden]
        return [*evidence.observations(solved.calibration, views=kept)]

    def scores(at: Unknowns) -> Scores:
        calibration = calibration_at(at, solved.calibration)
        found = residuals(evidence, calibration, calibration, leave_out=False)
        return {(each.name, each.unit): each.by_frame for each in found}

    return Part(
        "scene",
        solved.fit,
        blocks,
        covariance + np.diag(turns * misfit_rad(solved) ** 2),
        list(nuisances.values()),
        [evidence.shots[view].frame for view in evidence.views],
        observations,
        scores,
    )


def motion_part(evidence: ImuEvidence) -> Part:
    """Its unknowns place the IMU beside the LiDAR of `evidence.guess`, and go along when that moves.

    So a height that is held at a wrong value cannot drag the LiDAR with it.
    """
    alone, motions = evidence.fitted(), evidence.motions
    blocks = place_block(motions.imu), time_offset_block(motions.imu)

    def observations(hidden: Collection[int]) -> list[Observations]:
        return replace(evidence, motions=motions.only(~np.isin(motions.frames, list(hidden)))).observations()

    return Part(
        "motion",
        alone,
        blocks,
        alone.covariance(*blocks),
        evidence.beliefs,
        motions.frames.tolist(),
        observations,
        lambda at: differences_by_frame(motions, at, evidence.guess),
    )


def _widened(alone: Fit, blocks: tuple[Hashable, ...], first: Floats) -> Floats:
    """The fit's covariance, with its first rows no narrower than `first`."""
    covariance, rows = alone.covariance(*blocks), slice(len(first))
    excess = root_of_excess(first, covariance[rows, rows])
    covariance[rows, rows] += excess @ excess.T
    return covariance
