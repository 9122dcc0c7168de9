"""How far the scans lie from the boards that the cameras see: before, after, and for poses left out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from calibration.geometry import invert, transform_points
from calibration.least_squares.problem import Unknowns
from calibration.mounting.board.evidence import BoardEvidence
from calibration.mounting.board.residuals import range_bias_block
from calibration.mounting.result import Residual
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats

_MOST_FOLDS = 8
_SETTLED = 0.1
_NAMES = {
    "plane": "Board points to the cameras' planes",
    "edges": "Ends of scan lines to the plate's edges",
    "squares": "Changes of reflectance to the squares' sides",
}


def residuals(evidence: BoardEvidence, T_rig_before: Floats | None) -> list[Residual]:
    views, frames = list(evidence.ranges), [shot.frame for shot in evidence.seen.views]
    after, before = _misses_m(evidence, evidence.unknowns), None
    if T_rig_before is not None:
        earlier = {place_block(evidence.lidar): T_rig_before, range_bias_block(evidence.lidar): np.zeros(1)}
        before = _misses_m(
            evidence, Unknowns({**evidence.unknowns.shared, **earlier}, evidence.unknowns.views)
        )
    left_out: dict[str, dict[int, Floats]] = {kind: {} for kind in after}
    folds = len(views) if len(views) <= _MOST_FOLDS else _MOST_FOLDS // 2
    for fold in range(folds):
        hidden = views[fold::folds]
        for kind, misses in _misses_m(evidence, evidence.without(hidden).fit(_SETTLED).unknowns).items():
            left_out[kind] |= {view: misses[view] for view in hidden if view in misses}
    return [
        Residual(
            _NAMES[kind],
            "mm",
            _rms_mm(after[kind]),
            None if before is None else _rms_mm(before[kind]),
            _rms_mm(left_out[kind]),
            {frames[view]: _rms_mm({view: each}) for view, each in sorted(left_out[kind].items())},
        )
        for kind in after
    ]


def scores_by_frame(evidence: BoardEvidence, at: Unknowns) -> dict[tuple[str, str], dict[int, float]]:
    """By name and unit."""
    frames = [shot.frame for shot in evidence.seen.views]
    return {
        (_NAMES[kind], "mm"): {frames[view]: _rms_mm({view: each}) for view, each in by_view.items()}
        for kind, by_view in _misses_m(evidence, at).items()
    }


def _misses_m(evidence: BoardEvidence, found: Unknowns) -> dict[str, dict[int, Floats]]:
    """By kind and view, against the cameras' own boards. A plane's are across it, as a ruler would measure."""
    at = Unknowns(found.shared, evidence.as_cameras_see().views)
    T_board_lidar = invert(at.views) @ at.shared[place_block(evidence.lidar)]
    bias_m = at.shared[range_bias_block(evidence.lidar)]
    misses = {
        kind: {
            int(view): row[seen]
            for view, row, seen in zip(each.views, each.misses(at)[0], each.seen, strict=True)
        }
        for kind, each in replace(evidence, mark_noises={}).by_kind().items()
    }
    misses["plane"] = {
        view: transform_points(T_board_lidar[view], rays.points - bias_m * rays.directions)[:, 2]
        for view, rays in evidence.ranges.items()
    }
    return misses


def _rms_mm(misses_m: Mapping[int, Floats]) -> float:
    return 1000 * float(np.sqrt(np.mean(np.concatenate(list(misses_m.values())) ** 2)))
