"""Our calibration file: JSON, described in docs/calibration-files.md."""

import json
import re
from typing import Any

import numpy as np

from calibration.calibration import Calibration, Mount, Rectification, RectifiedView
from calibration.cameras import COEFFICIENT_COUNTS, Camera, Projector
from calibration.formats.parsing.entries import Entry, image_size, projection, rigid_transform, rotation
from calibration.formats.parsing.syntax import parse_json
from foundation.errors import InputError

VERSION = 1
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,\de\s]+\]")


def calibration_to_json(calibration: Calibration) -> str:
    document: dict[str, Any] = {
        "version": VERSION,
        "rectified": calibration.rectified,
        "sensors": {name: _sensor_entry(sensor) for name, sensor in calibration.sensors.items()},
    }
    if calibration.rectifications:
        document["rectifications"] = [
            {"left": _view_entry(pair.left), "right": _view_entry(pair.right)}
            for pair in calibration.rectifications
        ]
    if calibration.evidence:
        document["evidence"] = dict(calibration.evidence)
    text = json.dumps(document, indent=2, allow_nan=False)
    # One line for each row of a matrix. No string can match, since JSON escapes their line ends.
    return _LIST_OF_NUMBERS.sub(lambda row: f"[{' '.join(row[0][1:-1].split())}]", text) + "\n"


def calibration_from_json(text: str, origin: str) -> Calibration:
    """Parse a calibration. `origin` names where the text came from, for errors."""
    root = Entry(parse_json(text, origin), origin)
    version = root["version"]
    if isinstance(version.value, bool) or not isinstance(version.value, int | float) or version.value < 1:
        version.expected(f"the number {VERSION}")
    if version.value != VERSION:
        raise InputError(
            f"{origin} is a calibration of version {version.value}, and this stereorig reads version "
            f"{VERSION}. Upgrade stereorig."
        )
    entries = root["sensors"]
    if not entries.table() or not all(name.strip() for name in entries.table()):
        entries.expected("one or more sensors, each with a name")
    sensors = {name: _sensor(entries[name]) for name in entries.table()}
    cameras = Calibration(sensors).cameras
    # The rig's frame is the first camera's, also after some program has sorted the keys.
    origins = [name for name, each in cameras.items() if np.array_equal(each.T_rig_sensor, np.eye(4))]
    sensors = {name: sensors[name] for name in [*origins[:1], *sensors]}
    rectified = root.get("rectified", False)
    if not isinstance(rectified.value, bool):
        rectified.expected("true or false")
    rectifications = tuple(
        Rectification(_view(pair["left"], cameras), _view(pair["right"], cameras))
        for pair in root.get("rectifications", []).elements()
    )
    return Calibration(sensors, rectified.value, rectifications, root.get("evidence", {}).table())


def _sensor_entry(sensor: Camera | Mount) -> dict[str, Any]:
    if isinstance(sensor, Mount):
        return {
            "kind": sensor.kind,
            "T_rig_sensor": sensor.T_rig_sensor.tolist(),
            "time_offset_s": float(sensor.time_offset_s),
        }
    entry = {
        "kind": sensor.kind,
        "model": sensor.model,
        "size_px": sensor.size_px,
        "K": sensor.K.tolist(),
        "distortion": sensor.distortion.tolist(),
        "T_rig_sensor": sensor.T_rig_sensor.tolist(),
        "serial": sensor.serial,
        "offset_px": sensor.offset_px and [int(offset) for offset in sensor.offset_px],
    }
    return {key: value for key, value in entry.items() if value is not None}


def _view_entry(view: RectifiedView) -> dict[str, Any]:
    return {
        "camera": view.camera,
        "R_rect_cam": view.R_rect_cam.tolist(),
        "P": view.P.tolist(),
        "size_px": view.size_px,
    }


def _sensor(entry: Entry) -> Camera | Mount:
    kind = entry["kind"].choice("camera", "lidar", "imu", "projector")
    T_rig_sensor = rigid_transform(entry["T_rig_sensor"])
    if kind == "lidar" or kind == "imu":
        return Mount(kind, T_rig_sensor, float(entry.get("time_offset_s", 0.0).numbers()))
    model = entry["model"].choice(*COEFFICIENT_COUNTS)
    count = len(entry["distortion"].elements())
    if count not in COEFFICIENT_COUNTS[model]:
        counts = " or ".join(map(str, COEFFICIENT_COUNTS[model]))
        entry["distortion"].expected(f"a list of {counts} coefficients for model {model}")
    serial, offset = entry.get("serial", None), entry.get("offset_px", None)
    if serial.value is not None and type(serial.value) not in (str, int):
        serial.expected("text")
    return (Projector if kind == "projector" else Camera)(
        model,
        image_size(entry["size_px"]),
        projection(entry["K"], columns=3),
        entry["distortion"].numbers(count),
        T_rig_sensor,
        None if serial.value is None else str(serial.value),
        None if offset.value is None else offset.pixel_pair(least=0),
    )


def _view(entry: Entry, cameras: dict[str, Camera]) -> RectifiedView:
    return RectifiedView(
        entry["camera"].choice(*cameras),
        rotation(entry["R_rect_cam"], entry["R_rect_cam"].numbers(3, 3)),
        projection(entry["P"], columns=4),
        image_size(entry["size_px"]),
    )
