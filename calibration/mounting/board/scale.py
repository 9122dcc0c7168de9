"""Whether the LiDAR finds the boards as far away as the cameras do. No image can show a print's size, but it can."""

import numpy as np
from scipy.special import stdtrit

from calibration.least_squares.problem import POSE
from calibration.mounting.board.evidence import BoardEvidence
from calibration.mounting.board.placing import Placement
from calibration.mounting.board.residuals import BoardRanges

_LEAST_POSES = 5
_NOTABLE, _WRONG = 0.003, 0.01  # of a distance, beyond the interval
_MOST_BIAS_M = 0.06  # data sheets promise 2 to 5 cm
_REMEDY = "Measure the print. If --board has the wrong size, calibrate the cameras again too."


def check_scale(placement: Placement) -> tuple[list[str], list[str]]:
    """Notes and doubts. Among poses at one distance, a wrong size passes for a bias of the ranges."""
    lidar, (excess, half_99) = placement.evidence.lidar, _excess(placement.evidence)
    finding = f"Distances by '{lidar}' are {100 * excess:+.1f} % from those by the cameras. {_REMEDY}"
    if abs(excess) > _WRONG + half_99:
        return [], [finding]
    if abs(placement.range_bias_m) > _MOST_BIAS_M + placement.range_bias_95_m:
        bias_mm = 1000 * placement.range_bias_m
        return [], [
            f"The ranges of '{lidar}' are {bias_mm:+.0f} mm off, which is too much for a LiDAR. {_REMEDY}"
        ]
    return [finding] * (abs(excess) > _NOTABLE + half_99), []


def _excess(evidence: BoardEvidence) -> tuple[float, float]:
    """Of the LiDAR's distances as a share of the cameras', and half of its 99 % interval.

    It is one linear step, in which the pose and the range bias take up what they can. Each pose counts once.
    """
    if (count := len(evidence.ranges)) < _LEAST_POSES:
        return 0.0, np.inf
    planes, at = BoardRanges(evidence.lidar, evidence.ranges), evidence.as_cameras_see()
    misses, (rows, chains) = planes.misses(at)[0], planes.derivatives(at, slice(None))
    products = []
    for group, (rays, seen) in enumerate(zip(evidence.ranges.values(), planes.seen, strict=True)):
        slopes = rows[:, 0, group, seen].T @ chains[group, :, POSE:]
        # The cameras' distances, since the noise of the measured ones is in the misses too.
        columns = np.column_stack([rays.ranges_m + misses[group, seen], slopes, -misses[group, seen]])
        products.append(columns.T @ columns / len(columns))
    whole = np.sum(products, axis=0)
    excess, *left_out = (
        np.linalg.lstsq(each[:-1, :-1], each[:-1, -1])[0][0] for each in [whole, *(whole - products)]
    )
    return float(excess), float(stdtrit(count - 1, 0.995) * np.std(left_out) * np.sqrt(count - 1))
