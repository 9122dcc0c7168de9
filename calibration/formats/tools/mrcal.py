"""mrcal's .cameramodel files: a Python literal for each camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.calibration import Calibration
from calibration.cameras import Camera
from calibration.formats.facts import Facts
from calibration.formats.naming import camera_names
from calibration.formats.parsing.documents import Document
from calibration.formats.parsing.entries import Entry, image_size, projection
from calibration.formats.parsing.syntax import parse_literal
from calibration.formats.refit import lens_of, padded
from calibration.geometry import invert, make_transform
from foundation.errors import InputError

_COEFFICIENTS = {"LENSMODEL_PINHOLE": 0} | {f"LENSMODEL_OPENCV{count}": count for count in (4, 5, 8, 12)}


def read_mrcal(documents: Sequence[Document], facts: Facts) -> Calibration:
    stems = [document.path.stem for document in documents]
    names = camera_names([stem.partition(".")[0] for stem in stems], stems)
    cameras = dict(zip(names, map(_camera, documents), strict=True))
    # The camera that is mrcal's reference comes first, and so gives the rig's frame.
    names.sort(key=lambda name: not np.array_equal(cameras[name].T_rig_sensor, np.eye(4)))
    if not np.allclose(cameras[names[0]].T_rig_sensor, np.eye(4)):
        facts.notes.append(f"mrcal's reference frame is no camera's. Positions are now from '{names[0]}'.")
    return Calibration({name: cameras[name] for name in names})


def _camera(document: Document) -> Camera:
    root = Entry(parse_literal(document.text, document.origin), document.origin)
    lensmodel = str(root["lensmodel"].value).upper()
    if lensmodel not in _COEFFICIENTS:
        raise InputError(
            f"{document.origin} has the lens model {lensmodel[:100]}, which stereorig lacks. Make it one of "
            f"{', '.join(_COEFFICIENTS)} with mrcal-convert-lensmodel."
        )
    fx, fy, cx, cy, *distortion = root["intrinsics"].numbers(4 + _COEFFICIENTS[lensmodel]).tolist()
    K = projection(root["intrinsics"].holding([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), 3)
    # mrcal 2.5 renamed the key, and writes both.
    keys = [key for key in ("rt_cam_ref", "extrinsics") if key in root] or ["extrinsics"]
    rt_cam_ref = root[keys[0]].numbers(6)
    if not np.allclose(rt_cam_ref, root[keys[-1]].numbers(6), rtol=0, atol=1e-8):
        raise InputError(f"{document.origin}: rt_cam_ref and extrinsics differ. Remove the wrong one.")
    T_cam_ref = make_transform(cv2.Rodrigues(rt_cam_ref[:3])[0], rt_cam_ref[3:])
    return Camera(
        "opencv", image_size(root["imagersize"]), K, np.array(distortion or [0] * 4), invert(T_cam_ref)
    )


def write_mrcal(calibration: Calibration, suffix: str, notes: list[str]) -> dict[str, str]:
    from scipy.spatial.transform import Rotation  # OpenCV's Rodrigues loses digits near half a turn

    texts, first = {}, next(iter(calibration.cameras))
    for name, camera in calibration.cameras.items():
        count = lens_of(camera).coefficients
        intrinsics = np.append(camera.K[[0, 1, 0, 1], [0, 1, 2, 2]], padded(camera.distortion, count))
        T_cam_ref = np.eye(4) if name == first else calibration.T(name, first)
        rt_cam_ref = np.append(Rotation.from_matrix(T_cam_ref[:3, :3]).as_rotvec(), T_cam_ref[:3, 3])
        texts[f"{name}.cameramodel"] = (
            "{\n"
            f"    'lensmodel': 'LENSMODEL_OPENCV{count}',\n\n"
            "    # fx, fy, cx, cy, then the distortion\n"
            f"    'intrinsics': {intrinsics.tolist()},\n\n"
            f"    # a Rodrigues vector and metres, from camera {first} to this one\n"
            f"    'extrinsics': {rt_cam_ref.tolist()},\n\n"
            f"    'imagersize': {list(camera.size_px)},\n"
            "}\n"
        )
    return texts
