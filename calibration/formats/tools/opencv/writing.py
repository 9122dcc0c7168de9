"""A camera or a pair as an OpenCV FileStorage file."""

import re
from typing import Any

import cv2
import numpy as np

from calibration.calibration import Calibration, Rectification
from calibration.formats.refit import padded
from calibration.rectification import rectification_of
from foundation.errors import Refusal


def write_opencv(calibration: Calibration, suffix: str, notes: list[str]) -> dict[str, str]:
    """Under the keys of OpenCV's own samples: calibration.cpp for one camera, stereo_calib.cpp for two."""
    names = list(calibration.cameras)
    names = list(calibration.main_pair()) if len(names) > 1 else names
    if others := [name for name in calibration.cameras if name not in names]:
        notes.append(
            f"An OpenCV file holds one pair, so {', '.join(others)} is left out. Choose with --cameras."
        )
    cameras = [calibration.cameras[name] for name in names]
    values: dict[str, Any] = {"image_width": cameras[0].size_px[0], "image_height": cameras[0].size_px[1]}
    for side, name, camera in zip("12" if names[1:] else [""], names, cameras, strict=True):
        # Five coefficients cannot be taken for a fisheye's four.
        D = padded(camera.distortion, max(len(camera.distortion), 5 * (camera.model == "opencv")))[None]
        values |= {f"camera_name{side}": name, f"fisheye_model{side}": int(camera.model == "fisheye")}
        values |= (
            {f"M{side}": camera.K, f"D{side}": D}
            if side
            else {"camera_matrix": camera.K, "distortion_coefficients": D}
        )
        if camera.size_px != cameras[0].size_px:
            values["image_width2"], values["image_height2"] = camera.size_px
    if names[1:]:
        T_second_first = calibration.T(names[1], names[0])
        values |= {"length_unit": "m", "R": T_second_first[:3, :3], "T": T_second_first[:3, 3:]}
        try:
            values |= _rectification_values(rectification_of(calibration, names[0], names[1]))
        except Refusal as refusal:
            notes.append(f"The file has no R1, R2, P1, P2 or Q, since {refusal}")
    suffix = suffix if suffix in (".xml", ".json") else ".yml"
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, value in values.items():
        storage.write(key, np.ascontiguousarray(value) if isinstance(value, np.ndarray) else value)
    # OpenCV 5 heads its YAML with a line that OpenCV 3 refuses, and reads the old one too.
    return {f"calibration{suffix}": re.sub(r"\A%YAML.*", "%YAML:1.0", storage.releaseAndGetString())}


def _rectification_values(pair: Rectification) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for side, view in zip("12", pair.views, strict=True):
        values |= {f"R{side}": view.R_rect_cam, f"P{side}": view.P}
        values[f"rectified_size{side}"] = np.array([view.size_px], np.int32)
    (fx, _, cx), (_, fy, cy) = pair.left.K[:2]
    last = (
        np.array([0, 0, 1, pair.disparity_offset_px])
        * fx
        / pair.left.K[pair.axis, pair.axis]
        / pair.baseline_m
    )
    return values | {"Q": np.array([[1, 0, 0, -cx], [0, fx / fy, 0, -cy * fx / fy], [0, 0, 0, fx], last])}
