"""The last fit to a board's evidence: what to believe of the LiDAR's ranges, and how sure the result is."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import fdtri

from calibration.geometry import invert, steps_of
from calibration.least_squares.problem import POSE, Unknowns
from calibration.least_squares.solver import solve
from calibration.mounting.board.evidence import BoardEvidence, disagreements_m, sharpened
from calibration.mounting.board.residuals import range_bias_block
from calibration.mounting.result import SIGMAS_95, SolvedSensor
from calibration.solving.adjustment import Adjusted
from calibration.solving.residuals.corners import place_block
from calibration.solving.residuals.lens_beliefs import modest_terms
from foundation.arrays import Floats

_HELD_M = 1e-6
_SHARP_BIAS_M = 0.002  # a standard deviation
_CLEAR_BIAS = 5.0  # standard deviations
_CONFLICT = 1.5  # times the planes' disagreement that they leave when fitted alone
_LEAST_CONFLICT_M = 0.003


@dataclass(frozen=True, eq=False)
class Placement:
    evidence: BoardEvidence  # at the solution, with the weights and beliefs that gave it
    covariance: Floats  # of the step of T_rig_lidar
    range_bias_m: float  # as estimated, whether or not the solution allows for it
    range_bias_95_m: float
    other_reading: Floats | None  # T_rig_lidar by edges and squares, if the ranges contradict them
    # What the cameras' own uncertainty adds to `covariance`.
    from_cameras: Floats = field(default_factory=lambda: np.zeros((POSE, POSE)))

    @property
    def sensor(self) -> SolvedSensor:
        return SolvedSensor(self.covariance + self.from_cameras)

    @property
    def allows_for_bias(self) -> bool:
        return self.evidence.range_bias_m > _HELD_M


def place(evidence: BoardEvidence) -> Placement:
    """Where the evidence has two readings, the plainer is taken, and the intervals reach the other."""
    place_, bias = place_block(evidence.lidar), range_bias_block(evidence.lidar)
    fit = (evidence := sharpened(evidence)).fit()
    sharp = chosen = replace(evidence, unknowns=fit.unknowns)
    bias_m, bias_std_m = float(fit.unknowns.shared[bias][0]), float(np.sqrt(fit.covariance(bias)[0, 0]))
    contradicted = _ranges_contradict(sharp)
    if contradicted:
        # No rigid transform suits both, so a millimetre counts the same in any direction, for every point.
        noise_m = 1.48 * float(np.median(np.abs(fit.misses[len(evidence.seen.sightings)])))
        chosen = replace(chosen, mark_noises={}, least_noises_m=dict.fromkeys(chosen.by_kind(), noise_m))
    # A bias is much like a shift towards the boards. Nothing corrects the ranges later, so a doubtful one
    # does less harm in the shift.
    if contradicted or (bias_std_m > _SHARP_BIAS_M and abs(bias_m) < _CLEAR_BIAS * bias_std_m):
        chosen = replace(chosen, range_bias_m=_HELD_M).solved()
    apart = steps_of(invert(chosen.T_rig_lidar) @ sharp.T_rig_lidar)
    covariance = fit.covariance(place_)
    # Scaled so that each interval is the sharp one's, plus the distance to it.
    stds = np.sqrt(np.diag(covariance))
    covariance = (
        covariance + np.outer(apart, apart) / SIGMAS_95**2 + np.diag(2 * stds * np.abs(apart) / SIGMAS_95)
    )
    return Placement(
        chosen, covariance, bias_m, SIGMAS_95 * bias_std_m, sharp.T_rig_lidar if contradicted else None
    )


def covariance_from_cameras(evidence: BoardEvidence, cameras: Adjusted) -> Floats:
    """What the uncertainty of the fit that gave the cameras adds to that of T_rig_lidar."""
    blocks = [block for block in cameras.fit.unknowns.shared if block in _blocks_seen(evidence)]
    shared = {**evidence.unknowns.shared, **{block: cameras.fit.unknowns.shared[block] for block in blocks}}
    beliefs = [modest_terms(name, camera) for name, camera in cameras.cameras.items()]
    beliefs_kept = [*evidence.beliefs, *(each for each in beliefs if each.block in shared)]
    unmoved = solve(
        Unknowns(shared, evidence.unknowns.views), evidence.observations(), beliefs_kept, settled=np.inf
    )
    both = unmoved.covariance(place_block(evidence.lidar), *blocks)
    follows = np.linalg.solve(both[6:, 6:], both[6:, :6]).T
    return np.asarray(follows @ cameras.fit.covariance(*blocks) @ follows.T, float)


def _blocks_seen(evidence: BoardEvidence) -> set[object]:
    return {block for each in evidence.seen.sightings for block in (each.blocks[0], each.blocks[2])}


def _ranges_contradict(evidence: BoardEvidence) -> bool:
    """Whether following the edges and squares has taken the boards' planes well away from the ranges."""
    alone = replace(evidence, edges={}, squares={}).solved()
    together_m, alone_m = (
        np.sqrt(np.mean(np.square(list(disagreements_m(each)["plane"].values()))))
        for each in (evidence, alone)
    )
    # Among many poses a smaller rise is already beyond chance (an F test, on three numbers a pose).
    spare = 3 * len(evidence.ranges) - POSE
    by_chance = np.sqrt(1 + POSE / spare * fdtri(POSE, spare, 0.99))
    return bool(together_m > max(min(_CONFLICT, by_chance) * alone_m, _LEAST_CONFLICT_M))
