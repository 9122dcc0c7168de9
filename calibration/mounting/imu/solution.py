"""From the two sensors' motions to the IMU's rotation, lever arm and time offset."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.calibration import Calibration, Mount
from calibration.geometry import invert, make_transform, steps_of
from calibration.least_squares.problem import POSE, Belief, NearGiven, NearZero, Observations, Unknowns
from calibration.least_squares.solver import Fit, solve
from calibration.mounting.imu.guess import MOST_LAG_S, guess_lag_s, guess_R_imu_lidar
from calibration.mounting.imu.motions import SPAN_S, Motions
from calibration.mounting.imu.observability import advice_on, too_wide, unturned, up_of
from calibration.mounting.imu.observations import motion_observations, stretch_block, view_count
from calibration.mounting.result import (
    MountResult,
    Residual,
    SolvedSensor,
    Undetermined,
    calibration_at,
    time_offset_block,
)
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats
from foundation.errors import Refusal

LEAST_MOTIONS = 12
_STILL_M, _STILL_RAD = 0.3, np.radians(2)  # a standstill agrees with any mount, and would hide the noise
_MARGIN_S = 0.05  # of IMU poses around a span, for the lag to settle in
_HELD = 1e-6
_VAGUE = np.array([1.0, 1.0, 1.0, 5.0, 5.0, 5.0])
_MOST_STRETCH = 0.01
_WORST_DEG, _WORST_M = 0.5, 0.3  # of the median miss. KITTI's drives have a fifth of each.
_WORTH_IMPROVING = 0.2, 0.08  # halves of 95 % intervals, in degrees and metres
_FOLDS = 4


@dataclass(frozen=True, eq=False)
class ImuEvidence:
    """All that a larger problem needs to include the drive."""

    motions: Motions
    given: Calibration  # has the IMU, with the values at which undetermined things are held
    guess: Calibration
    undetermined: Sequence[Undetermined] = ()
    height_measured: bool = False

    def advice(self, loose: bool = False) -> list[str]:
        wanting = [each for each in self.undetermined if each.name != "height" or not self.height_measured]
        return list(advice_on(wanting, loose))

    @property
    def view_count(self) -> int:
        """Its views have no pose of their own; any will do in `Unknowns.views`."""
        return view_count(self.motions)

    @property
    def unknowns(self) -> dict[Hashable, Floats]:
        name, imu = self.motions.imu, self.guess.mounts[self.motions.imu]
        return {
            place_block(name): imu.T_rig_sensor,
            time_offset_block(name): np.array([imu.time_offset_s]),
            stretch_block(name): np.zeros(1),
        }

    def observations(self, first_view: int = 0) -> list[Observations]:
        """They also depend on the LiDAR's place and time offset, if those are unknown."""
        return [*motion_observations(self.motions, self.guess, first_view)]

    @property
    def beliefs(self) -> list[Belief]:
        name, imu = self.motions.imu, self.given.mounts[self.motions.imu]
        rows = [
            np.roll([*each.direction, 0, 0, 0], 3 * (each.quantity == "translation")) / _HELD
            for each in self.undetermined
            if each.direction
        ]
        clock_s = _HELD if any(each.quantity == "time_offset" for each in self.undetermined) else MOST_LAG_S
        return [
            NearGiven(place_block(name), self.guess.mounts[name].T_rig_sensor, np.diag(1 / _VAGUE)),
            NearGiven(place_block(name), imu.T_rig_sensor, np.reshape(rows, (-1, POSE))),
            NearGiven(time_offset_block(name), np.array([imu.time_offset_s]), np.array([[1 / clock_s]])),
            NearZero(stretch_block(name), np.array([_MOST_STRETCH])),
        ]

    def fitted(self) -> Fit:
        start = Unknowns(self.unknowns, np.tile(np.eye(4), (self.view_count, 1, 1)))
        return solve(start, self.observations(), self.beliefs)


def imu_evidence(motions: Motions, start: Calibration, lidar_height_m: float | None = None) -> ImuEvidence:
    """`start` has the LiDAR, and may lack the IMU. Its `guess` is the drive's own solution."""
    lidar, known = start.mounts[motions.lidar], motions.imu in start.mounts
    given = start.mounts.get(motions.imu, Mount("imu", lidar.T_rig_sensor, lidar.time_offset_s))
    shifts_m, turns = (
        np.linalg.norm(each, axis=1) for each in np.hsplit(steps_of(motions.T_start_end), 2)[::-1]
    )
    motions = _enough(
        motions.only((shifts_m > _STILL_M) | (turns > _STILL_RAD)), "in which the vehicle moves"
    )
    lag_s = guess_lag_s(motions, lidar.time_offset_s - given.time_offset_s)
    covered = motions.imu_track.covers(motions.spans_s + lag_s + [-_MARGIN_S, _MARGIN_S])
    motions = _enough(motions.only(covered), f"for which '{motions.imu}' has poses too")

    R_lidar_imu, T_lidar_imu = (
        guess_R_imu_lidar(motions, lag_s).T,
        invert(lidar.T_rig_sensor) @ given.T_rig_sensor,
    )
    place_m = T_lidar_imu[:3, 3]
    if lidar_height_m is not None:
        up = R_lidar_imu @ up_of(motions)
        place_m = place_m - (place_m @ up + lidar_height_m) * up
    guess = Mount(
        "imu", lidar.T_rig_sensor @ make_transform(R_lidar_imu, place_m), lidar.time_offset_s - lag_s
    )
    R_given = T_lidar_imu[:3, :3] if known else R_lidar_imu
    given = replace(given, T_rig_sensor=lidar.T_rig_sensor @ make_transform(R_given, place_m))
    with_given, with_guess = (
        replace(start, sensors=start.sensors | {motions.imu: each}) for each in (given, guess)
    )

    evidence = ImuEvidence(
        motions, with_given, with_guess, unturned(motions, lag_s), lidar_height_m is not None
    )
    fit = evidence.fitted()
    if found := _disagreement(motions, fit.unknowns, with_guess):
        raise Refusal(
            f"No mount makes '{motions.lidar}' and '{motions.imu}' move alike: {found}. Check that both are of this "
            f"drive, that their clocks agree within {MOST_LAG_S:g} s, and that the IMU had finished its alignment."
        )
    held = too_wide(SolvedSensor.of(fit, motions.imu).covariance, evidence.undetermined, motions, known)
    if not known and (angles := [each for each in held if each.quantity == "rotation"]):
        raise Refusal(
            f"The drive does not show the {' or '.join(each.name for each in angles)} of '{motions.imu}', and no "
            f"calibration gives a value to hold. {next(advice_on(angles))}"
        )
    evidence = replace(evidence, undetermined=held, guess=calibration_at(fit.unknowns, with_guess))
    return replace(evidence, guess=calibration_at(evidence.fitted().unknowns, with_guess))


def solve_imu(evidence: ImuEvidence, start: Calibration) -> MountResult:
    motions, fit = evidence.motions, evidence.fitted()
    solved, held = calibration_at(fit.unknowns, evidence.guess), evidence.undetermined
    turned_deg = np.degrees(np.linalg.norm(steps_of(motions.T_start_end)[:, :3], axis=1))
    seconds = np.diff(motions.spans_s[:, 0], append=np.inf).clip(max=SPAN_S)
    turning_deg = float(turned_deg @ (seconds / np.diff(motions.spans_s)[:, 0]))
    stretch = float(fit.unknowns.shared[stretch_block(motions.imu)][0])
    sensor = SolvedSensor.of(fit, motions.imu, held)
    return MountResult(
        "imu",
        solved,
        start,
        {motions.imu: sensor},
        list(_residuals(evidence, fit, start)),
        facts=[
            f"Compared {len(motions)} motions of about {SPAN_S:g} s, over {seconds.sum():.0f} s of driving with "
            f"{turning_deg:.0f}° of turning and swaying.",
            f"Distances by '{motions.lidar}' are {100 * stretch:+.2f} % from those by '{motions.imu}'.",
        ],
        advice=evidence.advice(sensor.exceeds(*_WORTH_IMPROVING)),
        doubts=list(doubts_of(evidence, fit)),
        details={
            "motions": len(motions),
            "T_lidar_imu": solved.T(motions.lidar, motions.imu),
            "distance_ratio": 1 + stretch,
        },
    )


def _enough(motions: Motions, which: str) -> Motions:
    if len(motions) < LEAST_MOTIONS:
        raise Refusal(
            f"'{motions.lidar}' shows {len(motions)} motions of {SPAN_S:g} s {which}, and {LEAST_MOTIONS} are "
            "needed. Record a minute of driving, with turns both ways, among buildings and with a GPS fix."
        )
    return motions


def _disagreement(motions: Motions, at: Unknowns, held: Calibration) -> str | None:
    turn_deg, shift_m = np.median(_sizes(_misses(motions, at, held)), axis=0) * [1, 1e-3]
    if turn_deg <= _WORST_DEG and shift_m <= _WORST_M:
        return None
    return f"over {SPAN_S:g} s they differ by {turn_deg:.2f}° and {shift_m:.2f} m"


def doubts_of(evidence: ImuEvidence, fit: Fit) -> Iterator[str]:
    motions = evidence.motions
    if sum(bool(each.direction) for each in evidence.undetermined) == POSE:
        yield "The drive shows nothing of the mount."
    if found := _disagreement(motions, fit.unknowns, evidence.guess):
        yield (
            f"With the values that are held, '{motions.lidar}' and '{motions.imu}' do not move alike: {found}. "
            "Either one of those values is wrong, or the GPS fix was poor."
        )


def _misses(motions: Motions, at: Unknowns, held: Calibration) -> Floats:
    calibration = calibration_at(at, held)
    lidar, imu = (calibration.mounts[name] for name in (motions.lidar, motions.imu))
    stretch = float(at.shared.get(stretch_block(motions.imu), [0.0])[0])
    return motions.misses(
        calibration.T(motions.imu, motions.lidar), lidar.time_offset_s - imu.time_offset_s, stretch
    )


def _sizes(misses: Floats) -> Floats:
    """(M, 2): degrees and millimetres."""
    return np.linalg.norm(misses.reshape(-1, 2, 3), axis=2) * [np.degrees(1), 1000]


def differences_by_frame(
    motions: Motions, at: Unknowns, held: Calibration
) -> dict[tuple[str, str], dict[int, float]]:
    """By name and unit. `held` gives what is not unknown."""
    sizes, frames = _sizes(_misses(motions, at, held)).T.tolist(), motions.frames.tolist()
    return {
        (f"Median difference in {what} over {SPAN_S:g} s", unit): dict(zip(frames, column, strict=True))
        for (what, unit), column in zip((("turn", "°"), ("travel", "mm")), sizes, strict=True)
    }


def _residuals(evidence: ImuEvidence, fit: Fit, start: Calibration) -> Iterator[Residual]:
    motions, nothing = evidence.motions, Unknowns({}, fit.unknowns.views)
    after = differences_by_frame(motions, fit.unknowns, evidence.guess)
    before = differences_by_frame(motions, nothing, start) if motions.imu in start.mounts else {}
    left_out: dict[tuple[str, str], dict[int, float]] = {kind: {} for kind in after}
    folds = np.arange(len(motions)) * _FOLDS // len(motions)
    for fold in range(_FOLDS):
        rest = replace(evidence, motions=motions.only(folds != fold)).fitted().unknowns
        for kind, by_frame in differences_by_frame(motions.only(folds == fold), rest, evidence.guess).items():
            left_out[kind] |= by_frame
    return (Residual.of_medians(*kind, after[kind], before.get(kind, {}), left_out[kind]) for kind in after)
