"""How far the sensors disagree, in pixels of the first camera."""

from collections.abc import Iterator, Sequence

import numpy as np

from calibration.calibration import Calibration
from calibration.least_squares.problem import Unknowns
from calibration.mounting.result import Overlay, Residual
from calibration.mounting.scene.evidence import SceneEvidence
from calibration.mounting.scene.judging.trust import robust_rms
from calibration.mounting.scene.measuring.pairs import evenly
from calibration.mounting.scene.observations import DepthAgreement, EdgeAgreement, RowAgreement
from foundation.arrays import Floats

ROWS = "Vertical disparity"
_NAMES = {
    RowAgreement: ROWS,
    DepthAgreement: "LiDAR against stereo disparity",
    EdgeAgreement: "LiDAR against image edges",
}
_PARTS = 4
_OVERLAYS = 3


def residuals(
    evidence: SceneEvidence, before: Calibration, after: Calibration, leave_out: bool, timed: bool = True
) -> list[Residual]:
    """Each is a robust RMS. What is left out is a quarter of the drive at a time, since neighbours look alike."""
    has_start = evidence.placed_lidar in (None, *before.sensors)
    old, new = _misses_px(evidence, before) if has_start else {}, _misses_px(evidence, after)
    unseen: dict[str, dict[int, Floats]] = {}
    for part in np.array_split(evidence.views, _PARTS) if leave_out and len(evidence.views) >= _PARTS else ():
        rest = evidence.solve(after, views=set(evidence.views) - set(part), timed=timed).calibration
        for name, misses in _misses_px(evidence, rest, part.tolist()).items():
            unseen.setdefault(name, {}).update(misses)

    def score(by_view: dict[int, Floats] | None) -> float | None:
        return robust_rms(np.concatenate(list(by_view.values()))) if by_view else None

    return [
        Residual(
            name,
            "px",
            score(misses) or 0.0,
            score(old.get(name)),
            score(unseen.get(name)),
            {evidence.shots[view].frame: robust_rms(each) for view, each in unseen.get(name, misses).items()},
        )
        for name, misses in new.items()
    ]


def overlays(evidence: SceneEvidence, before: Calibration, after: Calibration) -> Iterator[Overlay]:
    """Each is enlarged where its matched edges crowd, since an error shows best there."""
    camera, lidar = evidence.pair[0], evidence.placed_lidar or ""
    for view in evenly(sorted(evidence.depths.get(evidence.pair, ())), _OVERLAYS):
        shot, closer_px = evidence.shots[view], None
        if edges := evidence.edges.get((camera, True), {}).get(view):
            T, lens = after.T(camera, lidar), after.cameras[camera]
            pixels = lens.project(edges.centres @ T[:3, :3].T + T[:3, 3])
            if len(pixels := pixels[np.isfinite(pixels).all(axis=1)]):
                half_px = lens.size_px[0] / 16
                crowds = (np.abs(pixels[:, None] - pixels).max(axis=2) < half_px).sum(axis=1)
                middle = pixels[crowds.argmax()].clip(2 * half_px, np.subtract(lens.size_px, 2 * half_px))
                closer_px = middle + np.array([[-half_px], [half_px]])
        old = shot.in_camera(before, lidar, camera) if lidar in before.sensors else None
        yield Overlay(shot.frame, camera, shot.in_camera(after, lidar, camera), old, closer_px)


def _misses_px(
    evidence: SceneEvidence, at: Calibration, views: Sequence[int] | None = None
) -> dict[str, dict[int, Floats]]:
    """Of the main pair, by the name of each kind and then by view."""
    focal_px, nothing = at.cameras[evidence.pair[0]].K[0, 0], Unknowns({}, np.zeros((0, 4, 4)))
    found: dict[str, dict[int, Floats]] = {}
    for each in evidence.observations(at, views=views):
        if set(each.sensors) <= {*evidence.pair, evidence.lidar}:
            by_view = found.setdefault(_NAMES[type(each)], {})
            for view, misses, seen in zip(each.views.tolist(), each.angles(nothing), each.seen, strict=True):
                by_view[view] = np.append(by_view.get(view, []), focal_px * misses[seen])
    return found
