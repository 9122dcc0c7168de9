"""The evidence that goes with each camera, and the verdict on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from calibration.solving.adjustment import Adjusted, Estimate, covariance_at
from calibration.solving.models import MODELS, model_of
from calibration.solving.residuals.corners import lens_block
from calibration.solving.trust.checks import MORE_VIEWS, looseness
from calibration.solving.trust.next_view import NextView, best_next_view
from calibration.solving.trust.outliers import RejectedCorner
from calibration.solving.trust.pairs import covariance_of
from calibration.solving.trust.projection import UncertaintyMap, outline, uncertainty_map
from calibration.solving.views import frames_of, seen_by

_LOOSE_DEVIATION = 0.005
_LOOSE_PROJECTION = 0.001  # in image diagonals, over a quarter of the image
_NOTABLE_PX = 1.5
_FAIR_COVERAGE = 0.4
_FAIR_VIEWS = 10  # fewer cannot show how much their errors have in common


@dataclass(frozen=True)
class CameraEvidence:
    model: str
    held: bool  # the lens was given, not fitted
    frames: list[int]  # used
    rejected_frames: list[int]
    rejected_corners: list[RejectedCorner]
    rms_px: float
    left_out_px: float  # over all corners, also those rejected
    left_out_by_model_px: dict[str, float]  # of the camera alone, without the corners that every model misses
    coverage: float  # the share of the image within the outline of all corners seen
    std_px: dict[str, float]  # of fx, fy, cx, cy
    distortion_std: list[float]
    projection_std_px: dict[str, float]  # "covered" and "image" are medians; and the "worst"
    next_view: NextView | None
    doubts: list[str]  # none, if the camera is soundly determined


@dataclass(frozen=True)
class History:
    """What became of a camera's views on the way to the joint fit."""

    rejected_frames: list[int]
    rejected_corners: list[RejectedCorner]
    left_out_px: float
    left_out_by_model_px: dict[str, float]


def camera_evidence(
    joint: Adjusted, histories: dict[str, History]
) -> tuple[dict[str, CameraEvidence], dict[str, UncertaintyMap]]:
    held = [name for name in joint.cameras if lens_block(name) not in joint.fit.unknowns.shared]
    open_minded = _with_spare_terms(joint, held, histories)
    evidence, maps = {}, {}
    for name, history in histories.items():
        camera, views, seen = joint.cameras[name], seen_by(joint.views, name), joint.points(name)
        hull = outline(np.concatenate([view[name].pixels for view in views.values()]))
        coverage = cv2.contourArea(hull.astype(np.float32)) / float(np.prod(camera.size_px))
        deviations = np.sqrt(covariance_of(joint, name).diagonal()[6:]).tolist()
        projection, next_view, doubts = {}, None, []
        if name not in held:
            wider, covariance = open_minded.cameras[name], open_minded.fit.covariance(lens_block(name))
            maps[name] = chart = uncertainty_map(wider, covariance, seen)
            inside = chart.std_px[chart.covered] if chart.covered.any() else chart.std_px.min()
            figures = np.median(inside), np.median(chart.std_px), chart.std_px.max()
            projection = dict(zip(("covered", "image", "worst"), map(float, figures), strict=True))
            noise_px = joint.noise_px(name) * joint.fit.widening
            next_view = best_next_view(wider, covariance, noise_px, seen, joint.shape.nominal.T, joint.facing)
            doubts = list(_doubts(joint, name, history, coverage, chart))
        evidence[name] = CameraEvidence(
            model_of(camera).name,
            name in held,
            frames_of(views),
            history.rejected_frames,
            history.rejected_corners,
            joint.rms_px(name),
            history.left_out_px,
            history.left_out_by_model_px,
            coverage,
            dict(zip(("fx", "fy", "cx", "cy"), deviations[:4], strict=True)),
            deviations[4:],
            projection,
            next_view,
            doubts,
        )
    return evidence, maps


def verdict(evidence: Mapping[str, CameraEvidence]) -> str:
    doubted = [
        f"'{name}' is only loosely determined: {'; '.join(each.doubts)}."
        for name, each in evidence.items()
        if each.doubts
    ]
    if doubted:
        return " ".join(["Use with care.", *doubted, MORE_VIEWS])
    left_out_px = max(each.left_out_px for each in evidence.values())
    worst_px = max(each.projection_std_px.get("worst", 0) for each in evidence.values())
    rim = f" The image's corners are less certain, by up to {worst_px:.0f} px." * (worst_px > _NOTABLE_PX)
    return f"Sound. The views determine the calibration, which predicts left-out views to {left_out_px:.2f} px.{rim}"


def _with_spare_terms(joint: Adjusted, held: list[str], histories: dict[str, History]) -> Adjusted:
    """The same fit, admitting what was assumed: that a k3 which was not needed is zero, and that a lens
    goes on smoothly past its views. Neither is known where no board went, and the map should show it."""
    cameras = {
        name: MODELS[1].applied_to(camera)
        if model_of(camera) == MODELS[0] and len(histories[name].left_out_by_model_px) > 1
        else camera
        for name, camera in joint.cameras.items()
    }
    return covariance_at(Estimate(cameras, joint.T_rig_board, joint.shape), joint.views, held)


def _doubts(
    joint: Adjusted, name: str, history: History, coverage: float, chart: UncertaintyMap
) -> Iterator[str]:
    views = len(seen_by(joint.views, name))
    if views < _FAIR_VIEWS:
        yield f"it has only {views} views"
    share, words = looseness(joint, name)
    if share > _LOOSE_DEVIATION:
        yield words
    if coverage < _FAIR_COVERAGE:
        yield f"the board covered {coverage:.0%} of the image"
    outer_px = float(np.percentile(chart.std_px, 75))
    if outer_px > _LOOSE_PROJECTION * np.hypot(*joint.cameras[name].size_px):
        yield f"a quarter of the image is uncertain by over {outer_px:.1f} px"
    if not history.rejected_corners and history.left_out_px > 2 * joint.rms_px(name) + 0.05:
        yield "it fits left-out views much worse than its own"
