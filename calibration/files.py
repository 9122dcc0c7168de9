"""The calibration file: JSON, described in docs/calibration.md."""

import json
import re
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from calibration.calibration import Calibration, Mount, Rectification, RectifiedView
from calibration.cameras import COEFFICIENT_COUNTS, Camera
from calibration.geometry import make_transform, nearest_rotation
from foundation.arrays import Floats
from foundation.errors import InputError
from foundation.outputs import new_file

VERSION = 1
MAX_FILE_BYTES = 16_000_000
MAX_SIDE_PX = 32_766  # the most that OpenCV can warp
MAX_PIXELS = 200_000_000
_LARGEST_NUMBER = 1e12
_ROUNDING = 2e-3  # what a rotation typed with three decimals is off by
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,\de\s]+\]")


def load_calibration(path: str | PathLike[str]) -> Calibration:
    """Read a calibration file."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a calibration's JSON file.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Name a calibration's JSON file, saved as UTF-8."
        ) from None
    return calibration_from_json(text, str(path))


def save_calibration(calibration: Calibration, path: str | PathLike[str], overwrite: bool = False) -> None:
    """Write a calibration file, whole or not at all."""
    with new_file(Path(path), overwrite) as draft:
        draft.write_text(calibration_to_json(calibration), encoding="utf-8")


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
    root = _Entry(_parse(text, origin), origin, "")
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


def _parse(text: str, origin: str) -> object:
    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        table: dict[str, object] = {}
        for key, value in pairs:
            if key in table:
                raise InputError(f"{origin} gives '{key}' twice in one place. Remove or rename one.")
            table[key] = value
        return table

    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{origin} is over {MAX_FILE_BYTES // 10**6} MB, too large to be a calibration.")
    try:
        return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{origin} is not JSON ({error.msg}: line {error.lineno}, column {error.colno}). "
            "Correct it, or name a file that `stereorig calibrate` wrote."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{origin} is not a calibration: it holds endless nesting or digits.") from None


class _Entry:
    """A JSON value that knows where it stands, so that a complaint can say so."""

    def __init__(self, value: Any, origin: str, place: str) -> None:
        self.value = value
        self._origin = origin
        self._place = place

    def __getitem__(self, key: str) -> "_Entry":
        if key not in self.table():
            near = get_close_matches(key, self.table(), n=1, cutoff=0.7)
            advice = f"Is '{near[0]}' a misspelling?" if near else "A stereorig calibration needs it."
            raise InputError(f"{self._origin}: {self._place or 'the file'} has no '{key}'. {advice}")
        return self._child(key, self.value[key])

    def get(self, key: str, default: object) -> "_Entry":
        value = self.table().get(key)
        # Other keys are let be, but one that nearly spells this one would silently give the default.
        near = get_close_matches(key, self.table(), n=1, cutoff=0.87) if key not in self.table() else []
        if near:
            raise InputError(f"{self._origin}: '{near[0]}' is not a known key. Write '{key}'.")
        return self._child(key, default if value is None else value)

    def expected(self, what: str) -> NoReturn:
        found = json.dumps(self.value, ensure_ascii=False)
        found = found if len(found) <= 80 else f"{found[:77]}..."
        raise InputError(f"{self._origin}: {self._place or 'the file'} should be {what}, but is {found}.")

    def table(self) -> dict[str, Any]:
        if not isinstance(self.value, dict):
            self.expected("an object in { }")
        return self.value

    def elements(self) -> list["_Entry"]:
        if not isinstance(self.value, list):
            self.expected("a list in [ ]")
        return [self._child(str(index), value) for index, value in enumerate(self.value)]

    def choice(self, *options: str) -> Any:
        if self.value not in options:
            self.expected(f"one of {', '.join(options)}")
        return self.value

    def numbers(self, *shape: int) -> Floats:
        if not _has_shape(self.value, shape):
            count = " rows of ".join(map(str, shape))
            self.expected(f"{count} finite numbers" if shape else "a finite number")
        return np.array(self.value, float)

    def pixel_pair(self, least: int) -> tuple[int, int]:
        x, y = pair = self.numbers(2)
        if (pair % 1).any() or pair.min() < least or pair.max() > MAX_SIDE_PX:
            self.expected(f"two whole numbers from {least} to {MAX_SIDE_PX}")
        return int(x), int(y)

    def _child(self, key: str, value: object) -> "_Entry":
        return _Entry(value, self._origin, f"{self._place}.{key}" if self._place else key)


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    if not shape:
        return type(value) in (int, float) and abs(value) < _LARGEST_NUMBER
    return type(value) is list and len(value) == shape[0] and all(_has_shape(v, shape[1:]) for v in value)


def _sensor(entry: _Entry) -> Camera | Mount:
    kind = entry["kind"].choice("camera", "lidar", "imu")
    T_rig_sensor = _transform(entry["T_rig_sensor"])
    if kind != "camera":
        return Mount(kind, T_rig_sensor, float(entry.get("time_offset_s", 0.0).numbers()))
    model = entry["model"].choice(*COEFFICIENT_COUNTS)
    count = len(entry["distortion"].elements())
    if count not in COEFFICIENT_COUNTS[model]:
        counts = " or ".join(map(str, COEFFICIENT_COUNTS[model]))
        entry["distortion"].expected(f"a list of {counts} coefficients for model {model}")
    serial, offset = entry.get("serial", None), entry.get("offset_px", None)
    if serial.value is not None and type(serial.value) not in (str, int):
        serial.expected("text")
    return Camera(
        model,
        _image_size(entry["size_px"]),
        _projection(entry["K"], columns=3),
        entry["distortion"].numbers(count),
        T_rig_sensor,
        None if serial.value is None else str(serial.value),
        None if offset.value is None else offset.pixel_pair(least=0),
    )


def _view(entry: _Entry, cameras: dict[str, Camera]) -> RectifiedView:
    return RectifiedView(
        entry["camera"].choice(*cameras),
        _rotation(entry["R_rect_cam"], entry["R_rect_cam"].numbers(3, 3)),
        _projection(entry["P"], columns=4),
        _image_size(entry["size_px"]),
    )


def _image_size(entry: _Entry) -> tuple[int, int]:
    width, height = entry.pixel_pair(least=1)
    if width * height > MAX_PIXELS:
        entry.expected(f"at most {MAX_PIXELS // 10**6} megapixels")
    return width, height


def _projection(entry: _Entry, columns: int) -> Floats:
    matrix = entry.numbers(3, columns)
    if min(matrix[0, 0], matrix[1, 1]) < 1e-3 or matrix[1, 0] or matrix[2, :3].tolist() != [0, 0, 1]:
        entry.expected("rows that begin [fx, 0, cx], [0, fy, cy], [0, 0, 1], with fx and fy above zero")
    return matrix


def _transform(entry: _Entry) -> Floats:
    T = entry.numbers(4, 4)
    if np.abs(T[3] - [0, 0, 0, 1]).max() > 1e-9:
        entry.expected("a rigid transform written row by row, whose last row is [0, 0, 0, 1]")
    return make_transform(_rotation(entry, T[:3, :3]), T[:3, 3])


def _rotation(entry: _Entry, R: Floats) -> Floats:
    flaw = np.abs(R @ R.T - np.eye(3)).max()
    if flaw > _ROUNDING or np.linalg.det(R) < 0:
        entry.expected("rigid: a rotation with no scale, shear or mirror")
    # Inverses are taken by transposing, so typed digits are made exact. Full ones stay as they are.
    return nearest_rotation(R) if flaw > 1e-6 else R
