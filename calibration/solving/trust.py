"""The checks that stand between a fit and a calibration, and the evidence that goes with one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from calibration.geometry import invert, rotation_angle
from calibration.solving.adjustment import Adjusted, rms
from calibration.solving.intrinsics import LensFit
from calibration.solving.models import folds_inside_image
from calibration.solving.views import Views, seen_by
from foundation.errors import Refusal

LEAST_VIEWS = 4
_LEAST_TILT_DEG = 10  # between the two most different views
_MOST_ERROR = 0.002  # RMS, in image diagonals
_MOST_DEVIATION = 0.02  # of fx, fy, cx or cy, in focal lengths
_LOOSE_DEVIATION = 0.005
_FAIR_COVERAGE = 0.4
_FAIR_VIEWS = 10  # with fewer, a slightly bent board can move the lens by many standard deviations
_MORE_VIEWS = "Add views with the board nearer, tilted 20 to 45 degrees each way, and in the image's corners."


@dataclass(frozen=True)
class CameraEvidence:
    model: str
    frames: list[int]  # used
    rejected_frames: list[int]
    rms_px: float
    left_out_px: float
    left_out_by_model_px: dict[str, float]
    coverage: float  # the share of the image within the outline of all corners seen
    std_px: dict[str, float]  # of fx, fy, cx, cy
    distortion_std: list[float]


@dataclass(frozen=True)
class PairEvidence:
    cameras: tuple[str, str]
    shared_views: int
    baseline_m: float
    baseline_std_m: float
    rotation_deg: float


def check_view_count(name: str, count: int) -> None:
    if count < LEAST_VIEWS:
        raise Refusal(
            f"'{name}' has {count} distinct view{'s' * (count != 1)} of the board and needs {LEAST_VIEWS}; "
            "15 or more is better. Move and tilt the board between views, and keep all of it in the image."
        )


def check_lens(fit: LensFit) -> None:
    """Refuse a camera that its views do not fit, or do not determine."""
    name, camera, error = fit.name, fit.camera, fit.alone.rms_px(fit.name)
    if not error <= _MOST_ERROR * np.hypot(*camera.size_px):
        raise Refusal(
            f"Model {fit.model.name} misses the corners of '{name}' by {error:.1f} px RMS. Use --model auto, "
            "and check that the board is flat and that all images come from one camera at one zoom."
        )
    normals = np.array([pose[:3, 2] for pose in fit.alone.T_rig_board.values()])
    tilt_deg = np.degrees(np.arccos((normals @ normals.T).clip(-1, 1).min()))
    if tilt_deg < _LEAST_TILT_DEG:
        raise Refusal(
            f"The board faces the same way, to within {tilt_deg:.0f} degrees, in every view of '{name}', "
            f"so focal length cannot be told from distance. {_MORE_VIEWS}"
        )
    deviations = fit.alone.lens_deviations[name][:4]
    if not deviations.max() <= _MOST_DEVIATION * camera.K[0, 0]:
        raise Refusal(
            f"The views of '{name}' do not determine it: {('fx', 'fy', 'cx', 'cy')[deviations.argmax()]} is "
            f"uncertain by {deviations.max():.0f} px, at a focal length of {camera.K[0, 0]:.0f}. "
            f"{_MORE_VIEWS}"
        )
    if folds_inside_image(camera):
        raise folding_refusal(fit)


def folding_refusal(fit: LensFit) -> Refusal:
    return Refusal(
        f"Model {fit.model.name} folds back inside the image of '{fit.name}', so its edge would be wrong. "
        "Add views with the board in the image's corners, or use another --model."
    )


def worst_disagreement(joint: Adjusted, fits: Mapping[str, LensFit], views: Views) -> int | None:
    """The shared frame that fits worst, if the cameras fit much worse on one rig than each does alone."""
    ratios, together, apart = {}, [], []
    for frame, view in views.items():
        if len(view) > 1:
            together.append(np.concatenate([joint.misses_px[name][frame] for name in view]))
            apart.append(np.concatenate([fits[name].alone.misses_px[name][frame] for name in view]))
            ratios[frame] = rms(together[-1]) / (3 * rms(apart[-1]) + 0.3)
    # A shift common to many views, as from cameras out of step, stands out in none of them.
    if not ratios or (
        max(ratios.values()) <= 1 and rms(np.concatenate(together)) <= 2 * rms(np.concatenate(apart)) + 0.1
    ):
        return None
    return max(ratios, key=lambda frame: ratios[frame])


def camera_evidence(
    fit: LensFit, tried: list[LensFit], joint: Adjusted, views: Views, rejected: list[int]
) -> CameraEvidence:
    seen = seen_by(views, fit.name)
    pixels = np.concatenate([view[fit.name].pixels for view in seen.values()]).astype(np.float32)
    deviations = joint.lens_deviations[fit.name].tolist()
    return CameraEvidence(
        fit.model.name,
        list(seen),
        rejected,
        joint.rms_px(fit.name),
        fit.left_out_px,
        {other.model.name: other.left_out_px for other in tried if np.isfinite(other.left_out_px)},
        cv2.contourArea(cv2.convexHull(pixels)) / float(np.prod(fit.camera.size_px)),
        dict(zip(("fx", "fy", "cx", "cy"), deviations[:4], strict=True)),
        deviations[4:] + [0.0] * (fit.model.coefficients - fit.model.free),
    )


def pair_evidence(joint: Adjusted, views: Views) -> Iterator[PairEvidence]:
    for (i, a), (j, b) in combinations(enumerate(joint.cameras), 2):
        T_rig_a, T_rig_b = joint.cameras[a].T_rig_sensor, joint.cameras[b].T_rig_sensor
        offset = T_rig_b[:3, 3] - T_rig_a[:3, 3]
        baseline_m = float(np.linalg.norm(offset))
        slope = np.zeros((len(joint.cameras), 3))
        slope[[i, j]] = np.outer([-1, 1], offset / max(baseline_m, 1e-30))
        variance = np.einsum("ai,aibj,bj", slope, joint.position_covariance, slope)
        rotation_deg = float(np.degrees(rotation_angle(invert(T_rig_a) @ T_rig_b)))
        yield PairEvidence(
            (a, b), len(seen_by(views, a, b)), baseline_m, float(np.sqrt(variance)), rotation_deg
        )


def cautions(fit: LensFit, evidence: CameraEvidence) -> Iterator[str]:
    """What the user should know about a camera that passed."""
    name = fit.name
    if evidence.rejected_frames:
        frames = ", ".join(map(str, evidence.rejected_frames))
        yield f"'{name}': the board fits badly in frames {frames}, which were left out."
    if fit.model.free < fit.model.coefficients:
        yield (
            f"'{name}': only {fit.model.free} coefficients of {fit.model.name} are fitted, because more "
            "would fold back inside the image."
        )
    if evidence.coverage < _FAIR_COVERAGE:
        yield (
            f"'{name}': the board covered {evidence.coverage:.0%} of the image, and the rest is "
            "extrapolated. Add views near the edges."
        )
    if (
        len(evidence.frames) < _FAIR_VIEWS
        or max(evidence.std_px.values()) > _LOOSE_DEVIATION * fit.camera.K[0, 0]
        or evidence.left_out_px > 2 * evidence.rms_px + 0.05
    ):
        yield f"'{name}' is only loosely determined by its {len(evidence.frames)} views. {_MORE_VIEWS}"
