"""ROS's CameraInfo, whether it is a message in a bag or a file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from calibration.calibration import Calibration, Rectification, RectifiedView
from calibration.cameras import Camera
from calibration.formats.parsing.entries import is_projection
from calibration.formats.refit import padded
from calibration.geometry import make_transform, nearest_rotation
from calibration.rectification import Framing, rectification_of
from foundation.arrays import Floats
from foundation.errors import InputError, Refusal

_PINHOLE_MODELS = (
    "plumb_bob",
    "rational_polynomial",
    "radtan",
    "radial-tangential",
    "brown conrady",
    "opencv",
)
_FISHEYE_MODELS = ("equidistant", "equi", "fisheye", "kannala_brandt")


class CameraInfo(NamedTuple):
    size_px: tuple[int, int]
    distortion_model: str
    D: Floats
    K: Floats
    R: Floats
    P: Floats
    binning: tuple[int, int] = (1, 1)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # x, y, width, height; no width means the whole sensor


class Described(NamedTuple):
    camera: Camera  # of the images as they are; not yet placed
    rectified: bool
    R_rect_cam: Floats
    P: Floats | None  # None if there is no usable rectification
    whole: bool  # neither binned nor cropped

    @property
    def T_rect_cam(self) -> Floats:
        """From the real camera to the rectified frame of its pair's first."""
        assert self.P is not None
        return make_transform(self.R_rect_cam, -np.linalg.solve(self.P[:, :3], self.P[:, 3]))


def describe(info: CameraInfo, size_px: tuple[int, int], rectified: bool) -> Described:
    """Raises InputError with the end of a sentence, if `info` cannot describe these images."""
    K, R, P = info.K.copy(), info.R, info.P
    if not is_projection(K):
        raise InputError("holds no valid camera matrix")
    usable = is_projection(P) and np.abs(R).max() < 1.01 and np.allclose(R @ R.T, np.eye(3), atol=2e-3)
    usable = usable and np.linalg.det(R) > 0
    R = nearest_rotation(R) if usable else np.eye(3)
    binning, cropped = np.maximum(info.binning, 1), min(info.roi[2:]) > 0
    width, height = np.array(info.roi[2:] if cropped else info.size_px) // binning
    whole = size_px == info.size_px
    if not whole and size_px != (width, height):
        raise InputError(f"is for {width} x {height} pixels, but the images have {size_px[0]} x {size_px[1]}")
    if rectified:
        if not usable or not whole:
            raise InputError("holds no projection matrix for these rectified images")
        return Described(Camera("opencv", size_px, P[:, :3], np.zeros(5), np.eye(4)), True, R, P, whole)
    offset_px = info.roi[:2] if cropped and not whole else None
    if not whole:
        K[:2, 2] += 0.5 - np.array(offset_px or (0, 0))
        K[:2] /= binning[:, None]
        K[:2, 2] -= 0.5
    model, distortion = named_lens(info.distortion_model, info.D)
    camera = Camera(model, size_px, K, distortion, np.eye(4), offset_px=offset_px)
    return Described(camera, False, R, P if usable else None, whole)


def named_lens(name: str, coefficients: Floats) -> tuple[Literal["opencv", "fisheye"], Floats]:
    """Our model and coefficients. Raises InputError with the end of a sentence, for a model that we lack."""
    name, used = name.lower(), len(np.trim_zeros(coefficients, "b"))
    if (np.abs(coefficients) < 1e9).all():
        if name in _FISHEYE_MODELS and used <= 4:
            return "fisheye", padded(coefficients, 4)
        if (name in _PINHOLE_MODELS and used <= 12) or (name in ("", "none", "pinhole") and not used):
            return "opencv", padded(
                coefficients, next(n for n in (5, 8, 12) if n >= min(len(coefficients), 12))
            )
    raise InputError(
        f"has the lens model {name[:40]!r} with {len(coefficients)} coefficients, which is not read"
    )


def stated_rectification(described: Mapping[str, Described], left: str, right: str) -> Rectification | None:
    views = []
    for name in (left, right):
        each = described[name]
        if each.P is None or not each.whole:
            return None
        K, shift = each.P[:, :3], (described[left].T_rect_cam - each.T_rect_cam)[:3, 3]
        R_rect_image = np.eye(3) if each.rectified else each.R_rect_cam
        views.append(RectifiedView(name, R_rect_image, np.column_stack([K, K @ shift]), each.camera.size_px))
    return Rectification(*views)


def camera_info(camera: Camera, view: RectifiedView | None) -> CameraInfo:
    model, D = "equidistant", camera.distortion
    if camera.model == "opencv":
        model = "plumb_bob" if len(D) <= 5 else "rational_polynomial"
        D = padded(D, max(len(D), 5))
    R, P = (view.R_rect_cam, view.P) if view else (np.eye(3), camera.K @ np.eye(3, 4))
    return CameraInfo(camera.size_px, model, D, camera.K, R, P)


def expressible_views(calibration: Calibration, names: Sequence[str]) -> dict[str, RectifiedView]:
    """Those of one pair, or of all if they are rectified. A view must have its camera's size."""
    if len(names) < 2:
        return {}
    left, right = calibration.main_pair(names)
    views: dict[str, RectifiedView] = {}
    for other in [name for name in names if name != left] if calibration.rectified else [right]:
        with suppress(Refusal):  # cameras that make no pair are each described alone
            if calibration.rectified and not calibration.are_parallel(left, other):
                continue
            pair = rectification_of(calibration, left, other)
            sizes = [calibration.cameras[name].size_px for name in pair.pair]
            if [view.size_px for view in pair.views] != sizes:
                pair = rectification_of(calibration, left, other, Framing(size_px=sizes[0], turn="never"))
                pair = Rectification(pair.left, pair.right.resized(sizes[1]))
            views |= {view.camera: view for view in pair.views}
    return views
