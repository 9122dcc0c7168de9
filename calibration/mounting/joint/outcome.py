"""From all the evidence to one result: which parts go in, and what is said of their solution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.calibration import Calibration
from calibration.least_squares.problem import POSE
from calibration.mounting.board.placing import Placement
from calibration.mounting.board.scale import check_scale
from calibration.mounting.imu.solution import ImuEvidence
from calibration.mounting.joint.kinds import board_part, motion_part, scene_part
from calibration.mounting.joint.problem import JointProblem
from calibration.mounting.result import (
    HELD_CENTRE,
    Change,
    MountResult,
    SolvedSensor,
    Undetermined,
    notes_on_others,
)
from calibration.mounting.scene.evidence import SceneEvidence
from calibration.mounting.scene.judging.scores import overlays
from calibration.mounting.scene.solution import HOW_TO_DRIVE
from calibration.rectification import rectification_of
from foundation.errors import Refusal
from foundation.progress import Progress, no_progress

# Halves of 95 % intervals of the LiDAR, in degrees and metres.
_DOUBTFUL_BY_SCENE, _DOUBTFUL = (0.3, 0.08), (1.5, 0.08)
_USELESS = 4.0, 0.25
_OFFSET_SHOWS_S = 0.004
_NOTABLE_BIAS_M = 0.001
_QUANTITIES = "rx_rad", "ry_rad", "rz_rad", "x_m", "y_m", "z_m", "time_offset_s"


@dataclass(frozen=True, eq=False)
class JointEvidence:
    """It needs a board or a scene."""

    given: Calibration
    near: Calibration  # the same, with the mounts where single kinds of evidence put them
    lidar: str
    board: Placement | None = None
    scene: SceneEvidence | None = None
    motion: ImuEvidence | None = None
    notes: Sequence[str] = ()


def solve_jointly(evidence: JointEvidence, progress: Progress = no_progress) -> MountResult:
    progress("Solving", 0, 1)
    problem, given, lidar = _with_clock_if_it_shows(evidence), evidence.given, evidence.lidar
    progress("Solving", 1, 1)
    sensors = {name: _solved_sensor(evidence, problem, name) for name in problem.sensors}
    if sensors[lidar].exceeds(*_USELESS):
        raise Refusal(f"{_looseness(lidar, sensors[lidar])} {HOW_TO_DRIVE}")
    turned = [name for name in sensors if name in given.cameras]
    solved = _usable(problem.solved, given, turned)
    loose = sensors[lidar].exceeds(*(_DOUBTFUL if evidence.board else _DOUBTFUL_BY_SCENE))
    rows = [f"{name} {each}" for name in sensors for each in _QUANTITIES[: len(sensors[name].covariance)]]
    scale_notes, scale_doubts = check_scale(evidence.board) if evidence.board else ([], [])
    return MountResult(
        "joint",
        solved,
        given,
        {name: each for name, each in sensors.items() if not (given.rectified and name in turned)},
        list(problem.residuals(given, progress)),
        facts=list(_facts(evidence, problem, turned)),
        notes=[*evidence.notes, *scale_notes, *notes_on_others(given, solved, sensors)],
        advice=[
            *[HOW_TO_DRIVE] * (sensors[lidar].time_offset_95_s is None),
            *(evidence.motion.advice() if evidence.motion else ()),
        ],
        doubts=[*scale_doubts, *problem.conflicts(), *[_looseness(lidar, sensors[lidar])] * loose],
        details={
            "evidence": [part.name for part in problem.parts],
            "covariance": {"rows": rows, "matrix": problem.covariance},
        },
        overlays=list(overlays(evidence.scene, given, solved)) if evidence.scene else (),
    )


def _with_clock_if_it_shows(evidence: JointEvidence) -> JointProblem:
    """At a steady speed a time offset is just a shift, unless a board has fixed the shift."""
    near, lidar, board, scene, motion = (
        evidence.near,
        evidence.lidar,
        evidence.board,
        evidence.scene,
        evidence.motion,
    )
    anchor = scene.pair[0] if scene else next(iter(near.cameras))
    before = [board_part(board.evidence, board.covariance, near, anchor)] if board else []
    after = [motion_part(motion)] if motion else []
    from_lenses = board.from_cameras if board else np.zeros((POSE, POSE))

    def problem(timed: bool) -> JointProblem:
        parts = [*before, *([scene_part(scene, near, timed)] if scene else []), *after]
        return JointProblem(near, lidar, motion.motions.imu if motion else None, parts, from_lenses)

    if scene and scene.timed:
        timed = problem(timed=True)
        change_s = Change.between(near, timed.solved, lidar).time_offset_s
        half_s = _solved_sensor(evidence, timed, lidar).time_offset_95_s
        if half_s and half_s < max(_OFFSET_SHOWS_S, abs(change_s) / 1.5):
            return timed
    return problem(timed=False)


def _solved_sensor(evidence: JointEvidence, problem: JointProblem, name: str) -> SolvedSensor:
    covariance = problem.covariance[problem.rows[name], problem.rows[name]]
    if name == evidence.lidar:
        return SolvedSensor(
            covariance, [Undetermined("time_offset", "time offset")] * (len(covariance) == POSE)
        )
    return SolvedSensor(
        covariance, evidence.motion.undetermined if evidence.motion and name == problem.imu else HELD_CENTRE
    )


def _usable(solved: Calibration, given: Calibration, turned: Sequence[str]) -> Calibration:
    """Rectified images need their cameras exactly parallel, and a stored rectification its cameras' poses."""
    if given.rectified:
        return replace(solved, sensors={**solved.sensors, **given.cameras})
    bare = replace(solved, rectifications=())
    pairs = [
        rectification_of(bare, *each.pair) if set(each.pair) & set(turned) else each
        for each in given.rectifications
    ]
    return replace(solved, rectifications=tuple(pairs))


def _looseness(name: str, sensor: SolvedSensor) -> str:
    return f"The evidence leaves {sensor.looseness(name)}."


def _facts(evidence: JointEvidence, problem: JointProblem, turned: Sequence[str]) -> Iterator[str]:
    nouns = {"board": "poses of the board", "scene": "frame sets of the scene", "motion": "motions"}
    used = ", ".join(f"{len(part.frames)} {nouns[part.name]}" for part in problem.parts)
    yield f"Solved {problem.fit.unknowns.size} unknowns together from {used}. Each residual is the median frame's."
    yield "The lenses and the cameras' centres are held, and a camera's intervals are for its lens as it is."
    if (
        evidence.board
        and evidence.board.allows_for_bias
        and abs(evidence.board.range_bias_m) > _NOTABLE_BIAS_M
    ):
        yield f"Ranges are off by {1000 * evidence.board.range_bias_m:+.1f} mm, which the solve allows for."
    for name in turned if evidence.given.rectified else ():
        angle_deg = Change.between(evidence.given, problem.solved, name).angle_deg
        yield f"The solve turns '{name}' by {angle_deg:.3f}°. Its images are already rectified, so it stays as given."
    if not evidence.given.rectified and any(set(e.pair) & set(turned) for e in evidence.given.rectifications):
        yield "The stored rectification was derived anew for the turned cameras."
