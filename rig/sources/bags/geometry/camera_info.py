"""One camera, as a CameraInfo message describes it."""

from typing import Any, NamedTuple

import numpy as np

from calibration.cameras import Camera
from calibration.geometry import make_transform, nearest_rotation
from foundation.arrays import Floats
from foundation.errors import InputError
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.parsing import parse
from rig.sources.bags.storage import Bag, Place
from rig.sources.bags.topics import Topic, stamp_ns

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "brown conrady")
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")


class InfoTopic(Topic):
    """Keeps the first message that holds a calibration."""

    def __init__(self, bag: Bag, channel: Channel) -> None:
        super().__init__(bag, channel)
        self.info: Any = None

    def take(self, place: Place, data: Data) -> None:
        if self.info is None:
            info = parse(self.channel, data)
            if _numbers(info, "k").any():
                self.info = info
                self._note(place, stamp_ns(info.header), info.header.frame_id)


class Described(NamedTuple):
    camera: Camera  # of the images as they are in the bag; not yet placed
    rectified: bool
    R_rect_cam: Floats
    P: Floats | None  # None if the message holds no usable rectification
    whole: bool  # neither binned nor cropped

    @property
    def T_rect_cam(self) -> Floats:
        """From the real camera to the rectified frame of its pair's first."""
        assert self.P is not None
        return make_transform(self.R_rect_cam, -np.linalg.solve(self.P[:, :3], self.P[:, 3]))


def describe(info: Any, size_px: tuple[int, int], rectified: bool) -> Described:
    """Raises InputError with the end of a sentence, if the message cannot describe these images."""
    K, R, P = (
        _numbers(info, "k").reshape(3, 3),
        _numbers(info, "r").reshape(3, 3),
        _numbers(info, "p").reshape(3, 4),
    )
    if not _is_projection(K):
        raise InputError("holds no valid camera matrix")
    usable = _is_projection(P) and np.abs(R).max() < 1.01 and np.allclose(R @ R.T, np.eye(3), atol=2e-3)
    usable = usable and np.linalg.det(R) > 0
    R = nearest_rotation(R) if usable else np.eye(3)
    roi, binning = info.roi, np.maximum([info.binning_x, info.binning_y], 1)
    cropped = roi.width > 0 and roi.height > 0
    width, height = np.array([roi.width, roi.height] if cropped else [info.width, info.height]) // binning
    whole = size_px == (info.width, info.height)
    if not whole and size_px != (width, height):
        raise InputError(f"is for {width} x {height} pixels, but the images have {size_px[0]} x {size_px[1]}")
    if rectified:
        if not usable or not whole:
            raise InputError("holds no projection matrix for these rectified images")
        return Described(Camera("opencv", size_px, P[:, :3], np.zeros(5), np.eye(4)), True, R, P, whole)
    offset_px = (roi.x_offset, roi.y_offset) if cropped and not whole else None
    if not whole:
        K[:2, 2] += 0.5 - np.array(offset_px or (0, 0))
        K[:2] /= binning[:, None]
        K[:2, 2] -= 0.5
    model, distortion = _lens(info.distortion_model.lower(), _numbers(info, "d"))
    camera = Camera(model, size_px, K, distortion, np.eye(4), offset_px=offset_px)
    return Described(camera, False, R, P if usable else None, whole)


def _lens(name: str, coefficients: Floats) -> tuple[Any, Floats]:
    used = len(np.trim_zeros(coefficients, "b"))
    if (np.abs(coefficients) < 1e9).all():
        if name in _FISHEYE_MODELS and used <= 4:
            return "fisheye", np.append(coefficients, np.zeros(4))[:4]
        if (name in _PINHOLE_MODELS and used <= 12) or (name in ("", "none", "pinhole") and not used):
            count = next(count for count in (5, 8, 12) if count >= min(len(coefficients), 12))
            return "opencv", np.append(coefficients, np.zeros(12))[:count]
    raise InputError(
        f"has the lens model {name[:40]!r} with {len(coefficients)} coefficients, which is not read"
    )


def _numbers(info: Any, name: str) -> Floats:
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)  # upper in ROS 1


def _is_projection(matrix: Floats) -> bool:
    sane = (np.abs(matrix) < 1e9).all() and min(matrix[0, 0], matrix[1, 1]) > 1e-3
    return bool(sane and matrix[1, 0] == 0 and matrix[2, :3].tolist() == [0, 0, 1])
