"""The files of ROS's camera_calibration: a YAML for each camera, and the older ost.txt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import yaml

from calibration.calibration import Calibration
from calibration.formats.facts import Facts, missing
from calibration.formats.naming import camera_names
from calibration.formats.parsing.documents import Document
from calibration.formats.parsing.entries import Entry, image_size, projection, rotation
from calibration.formats.parsing.syntax import MAX_VALUES, number_or_text, parse_yaml
from calibration.formats.refit import lens_of, padded
from calibration.formats.tools.camera_info import (
    CameraInfo,
    Described,
    camera_info,
    describe,
    expressible_views,
    stated_rectification,
)
from calibration.formats.tools.ros_launch import LAUNCH_FILE, launch_text
from foundation.arrays import Floats
from foundation.errors import InputError

OST_FILE = "ost.txt"
_OST_KEYS = {
    "width": "image_width",
    "height": "image_height",
    "camera matrix": "camera_matrix",
    "distortion": "distortion_coefficients",
    "rectification": "rectification_matrix",
    "projection": "projection_matrix",
}
IS_OST = re.compile(r"(?mi)^[ \t]*\[image\]").search


def read_ros(documents: Sequence[Document], facts: Facts) -> Calibration:
    # The tarball says everything twice, and the YAML names the lens model.
    yamls = [
        Entry(parse_yaml(each.text, each.origin), each.origin) for each in documents if not IS_OST(each.text)
    ]
    osts = [entry for each in documents if IS_OST(each.text) for entry in _ost_cameras(each)]
    entries = yamls if len(yamls) >= len(osts) else osts
    labels = [str(entry.get("camera_name", "").value) for entry in entries]
    stems = [each.path.stem for each in documents if not IS_OST(each.text)] if entries is yamls else []
    names = camera_names([label.rpartition("/")[2] for label in labels], stems)
    described = {name: _described(entry, facts) for name, entry in zip(names, entries, strict=True)}
    return _placed(described, facts.notes)


def _ost_cameras(document: Document) -> Iterator[Entry]:
    tables: list[dict[str, Any]] = []
    values: list[float | str] = []
    if len(document.text) > MAX_VALUES:
        raise InputError(f"{document.origin} is too long to be an ost.txt. Name the one that ROS wrote.")
    for line in (line.partition("#")[0].strip() for line in document.text.splitlines()):
        if line.lower() == "[image]":
            tables.append({})
        elif tables and line.startswith("["):
            tables[-1]["camera_name"], values = line.strip("[]"), []
        elif tables and line.lower() in _OST_KEYS:
            values = tables[-1].setdefault(_OST_KEYS[line.lower()], [])
        else:
            values += map(number_or_text, line.split())
    for table in tables:
        for key in ("image_width", "image_height"):
            if len(table.get(key, ())) == 1:
                table[key] = table[key][0]
        entry = Entry(table, document.origin)
        entry["projection_matrix"]  # it comes last, so a file without it is cut off
        yield entry


def _described(entry: Entry, facts: Facts) -> Described:
    size_px = image_size(
        entry["image_width"].holding([entry["image_width"].value, entry["image_height"].value])
    )
    K, D = projection(entry["camera_matrix"].shaped(3, 3), 3), entry["distortion_coefficients"].flat()
    model = entry.get("distortion_model", facts.model if len(D) == 4 else "plumb_bob").value
    if model is None:
        raise missing(entry.origin, "whose four coefficients it holds", "--model opencv or --model fisheye")
    if len(D) not in (0, 4, 5, 8, 12, 14) and str(model) in (
        "plumb_bob",
        "rational_polynomial",
        "equidistant",
    ):
        entry["distortion_coefficients"].expected("4, 5, 8, 12 or 14 numbers")
    R, P = entry["rectification_matrix"].shaped(3, 3), entry["projection_matrix"].shaped(3, 4)
    if P.flat().any():  # zeros stand for no rectification
        info = CameraInfo(size_px, str(model), D, K, rotation(R, R.numbers(3, 3)), projection(P, 4))
    else:
        info = CameraInfo(size_px, str(model), D, K, np.eye(3), K @ np.eye(3, 4))
    try:
        return describe(info, size_px, rectified=False)
    except InputError as error:
        raise InputError(
            f"{entry.origin} {error}. The models read are plumb_bob, rational_polynomial and equidistant."
        ) from None


def _placed(described: dict[str, Described], notes: list[str]) -> Calibration:
    """A camera with a baseline in its P belongs with the one that has none and that shares its view."""
    shifted = [name for name, each in described.items() if each.T_rect_cam[:3, 3].any()]
    if len(described) == 1 or not shifted:
        if shifted:
            notes.append(
                "This is one camera of a pair. Name the folder, or both files, to read the baseline."
            )
        return Calibration({name: each.camera for name, each in described.items()})
    group = [name for name in described if _share_a_view(described[name], described[shifted[0]])]
    firsts = [name for name in group if name not in shifted]
    firsts = ["left"] if len(firsts) > 1 and "left" in firsts else firsts
    if len(firsts) > 1 or len(group) < 2:
        raise InputError(
            f"The projection matrices of {', '.join(described)} do not show which camera '{shifted[0]}' was "
            "rectified with. Name the two files of one stereo calibration."
        )
    names = firsts + [name for name in group if name in shifted]
    if others := [name for name in described if name not in names]:
        notes.append(f"Left out {', '.join(others)}: the files give no position against '{names[0]}'.")
    cameras = {
        name: replace(described[name].camera, T_rig_sensor=described[name].T_rect_cam) for name in names
    }
    calibration = Calibration(dict(cameras))
    stated = stated_rectification(described, *calibration.main_pair())
    assert stated is not None
    if all(view.leaves_unchanged(cameras[view.camera]) for view in stated.views):
        return replace(calibration, rectified=True)
    return replace(calibration, rectifications=(stated,))


def _share_a_view(a: Described, b: Described) -> bool:
    """Their rows agree, or their columns do, once the images are of one size."""
    assert a.P is not None and b.P is not None
    first, second = (
        np.column_stack([P.diagonal()[:2], P[:2, 2] + 0.5]) / np.array(size_px)[:, None]
        for P, size_px in ((a.P, a.camera.size_px), (b.P, b.camera.size_px))
    )
    return bool(np.isclose(first, second, rtol=1e-4).all(axis=1).any())


def write_ros(calibration: Calibration, suffix: str, notes: list[str]) -> dict[str, str]:
    views = expressible_views(calibration, list(calibration.cameras))
    if len(calibration.cameras) > 1 and (
        unplaced := [name for name in calibration.cameras if name not in views]
    ):
        notes.append(
            f"ROS's files place only a rectified pair, so the position of {', '.join(unplaced)} is lost."
        )
    stored = [view for pair in calibration.rectifications for view in pair.views]
    if any(view.camera in views and view.size_px != views[view.camera].size_px for view in stored):
        notes.append(
            "ROS rectifies to each camera's own size, so the stored rectification is replaced by one that does."
        )
    infos = {}
    for name, camera in calibration.cameras.items():
        shortest = padded(camera.distortion, lens_of(camera).coefficients)
        infos[name] = camera_info(replace(camera, distortion=shortest), views.get(name))
    # ost.txt names no model, and ROS would take a fisheye's coefficients for a pinhole's.
    fisheye = any(camera.model == "fisheye" for camera in calibration.cameras.values())
    ost = {} if fisheye else {OST_FILE: "".join(_ost_text(name, info) for name, info in infos.items())}
    if suffix in (".txt", ".ini"):
        if fisheye:
            raise InputError("ost.txt cannot say that a lens is a fisheye. Name a folder, to get YAML files.")
        return ost
    texts = {f"{name}.yaml": _yaml_text(name, info) for name, info in infos.items()}
    if suffix in (".yaml", ".yml"):
        return texts
    return texts | ost | ({LAUNCH_FILE: launch_text(calibration)} if calibration.mounts else {})


def _yaml_text(name: str, info: CameraInfo) -> str:
    def matrix(values: Floats) -> dict[str, object]:
        rows, columns = np.atleast_2d(values).shape
        return {"rows": rows, "cols": columns, "data": (values.ravel() + 0.0).tolist()}

    document = {
        "image_width": info.size_px[0],
        "image_height": info.size_px[1],
        "camera_name": name,
        "camera_matrix": matrix(info.K),
        "distortion_model": info.distortion_model,
        "distortion_coefficients": matrix(info.D),
        "rectification_matrix": matrix(info.R),
        "projection_matrix": matrix(info.P),
    }
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=1000, allow_unicode=True)


def _ost_text(name: str, info: CameraInfo) -> str:
    width, height = info.size_px
    blocks = [
        "# oST version 5.0 parameters\n",
        "[image]",
        f"width\n{width}",
        f"height\n{height}",
        f"[{name}]",
    ]
    for title, values in zip(list(_OST_KEYS)[2:], (info.K, info.D, info.R, info.P), strict=True):
        rows = (" ".join(f"{value:.12f}" for value in row) for row in np.atleast_2d(values))
        blocks.append("\n".join([title, *rows]))
    return "\n\n".join(blocks) + "\n"
