import contextlib
import copy
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.calibration import Calibration, Mount
from calibration.files import (
    calibration_from_json,
    calibration_to_json,
    load_calibration,
    save_calibration,
)
from calibration.formats.parsing.syntax import MAX_FILE_BYTES
from calibration.rectification import rectification_of
from foundation.errors import InputError
from tests.calibration.scenes import pose, stereo_pair

MINIMAL = {
    "version": 1,
    "sensors": {
        "left": {
            "kind": "camera",
            "model": "opencv",
            "size_px": [1920, 1200],
            "K": [[1400, 0, 960], [0, 1400, 600], [0, 0, 1]],
            "distortion": [-0.1, 0.02, 0, 0, 0],
            "T_rig_sensor": np.eye(4).tolist(),
        },
        "lidar": {
            "kind": "lidar",
            "T_rig_sensor": [[0, -1, 0, 0.1], [0, 0, -1, -0.2], [1, 0, 0, -0.3], [0, 0, 0, 1]],
        },
    },
}


def full_calibration():
    cameras = stereo_pair()
    cameras["left"] = replace(cameras["left"], serial="0041", offset_px=(8, 0))
    plain = Calibration({**cameras, "Lidar é": Mount("lidar", pose((80, 3, -90), (0.1, -0.4, 0)), 0.012)})
    stored = (rectification_of(plain, "left", "right"),)
    return replace(plain, rectifications=stored, evidence={"cameras": {"notes": ["[\n 1,\n 2]"]}})


def changed(document, path, value):
    document = parent = copy.deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return json.dumps(document)


def paths(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def test_the_minimal_keys_load_from_a_windows_editor(tmp_path):
    path = tmp_path / "étalonnage.json"
    path.write_text(json.dumps(MINIMAL, indent=1), encoding="utf-8-sig", newline="\r\n")
    calibration = load_calibration(path)
    assert list(calibration.cameras) == ["left"]
    assert not calibration.rectified
    assert calibration.T("left", "lidar") @ [5, 0, 0, 1] == pytest.approx([0.1, -0.2, 4.7, 1])
    assert calibration.T("lidar", "left") @ [0.1, -0.2, 4.7, 1] == pytest.approx([5, 0, 0, 1])


def test_everything_survives_saving_exactly(tmp_path):
    original = full_calibration()
    save_calibration(original, tmp_path / "cal.json")
    loaded = load_calibration(tmp_path / "cal.json")
    assert calibration_to_json(loaded) == calibration_to_json(original)
    assert (loaded.cameras["left"].serial, loaded.cameras["left"].offset_px) == ("0041", (8, 0))
    assert loaded.sensors["Lidar é"].time_offset_s == 0.012
    assert np.array_equal(loaded.rectifications[0].right.P, original.rectifications[0].right.P)
    assert loaded.evidence == original.evidence
    with pytest.raises(InputError, match="already exists"):
        save_calibration(original, tmp_path / "cal.json")


def test_a_typed_rotation_is_made_exact():
    typed = pose((20, 30, 40), (1, 2, 3)).round(3).tolist()
    text = changed(MINIMAL, ("sensors", "lidar", "T_rig_sensor"), typed)
    R = calibration_from_json(text, "cal.json").T("left", "lidar")[:3, :3]
    assert np.abs(R @ R.T - np.eye(3)).max() < 1e-12


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("version", 2, "version 2.*Upgrade"),
        ("version", "1", "version should be the number 1"),
        ("sensors", {}, "one or more sensors"),
        ("rectified", "false", "true or false"),
        ("sensors.left.kind", "radar", "camera, lidar, imu"),
        ("sensors.left.model", "kannala", "opencv, fisheye"),
        ("sensors.left.model", "fisheye", "4 coefficients"),
        ("sensors.left.distortion", [0] * 14, "4 or 5 or 8 or 12"),
        ("sensors.left.distortion", [float("nan")] * 4, "finite"),
        ("sensors.left.size_px", [1920.5, 1200], "whole numbers"),
        ("sensors.left.size_px", [30000, 30000], "200 megapixels"),
        ("sensors.left.K", [1400, 0, 960, 0, 1400, 600, 0, 0, 1], "sensors.left.K should be 3 rows of 3"),
        ("sensors.left.K", [[1400, 0, 0], [0, 1400, 0], [960, 600, 1]], "fx, 0, cx"),
        ("sensors.lidar.T_rig_sensor", np.diag([2, 2, 2, 1]).tolist(), "no scale"),
        ("sensors.lidar.T_rig_sensor", np.diag([1, -1, 1, 1]).tolist(), "mirror"),
        ("sensors.lidar.T_rig_sensor", pose(shift=(1, 2, 3)).T.tolist(), "row by row"),
        ("sensors.lidar", {"kind": "lidar", "T_rig_sensr": []}, "'T_rig_sensr' a misspelling"),
        ("sensors.lidar.time_offset", 0.05, "time_offset_s"),
    ],
)
def test_a_wrong_value_is_named(path, value, words):
    with pytest.raises(InputError, match=f"cal.json.*{words}"):
        calibration_from_json(changed(MINIMAL, path.split("."), value), "cal.json")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b'{"version": 1,\n"sensors"}', "line 2"),
        (b"\x89PNG\r\n", "not UTF-8"),
        (b'{"version":' + b"[" * 100_000, "nesting"),
        (b"[cam_0]\nname = 'back'", "is no calibration file. Those of stereorig, KITTI"),
        (b'{"version": 1, "sensors": {"left": {}, "left": {}}}', "'left' twice"),
        (b" " * (MAX_FILE_BYTES + 1), "16 MB"),
        (None, "No such file"),
    ],
    ids=range(8),
)
def test_a_wrong_file_is_named(tmp_path, content, words):
    if content is not None:
        (tmp_path / "cal.json").write_bytes(content)
    with pytest.raises(InputError, match=f"cal.json.*{words}"):
        load_calibration(tmp_path / "cal.json")


FULL = json.loads(calibration_to_json(full_calibration()))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=6,
)


@given(st.sampled_from([path for path in paths(FULL) if path[0] != "evidence"]), VALUES)
def test_any_change_is_refused_or_gives_a_sound_calibration(path, value):
    with contextlib.suppress(InputError):
        calibration = calibration_from_json(changed(FULL, path, value), "cal.json")
        assert json.loads(calibration_to_json(calibration))["version"] == 1
        for sensor in calibration.sensors.values():
            assert np.linalg.det(sensor.T_rig_sensor) == pytest.approx(1, abs=1e-5)


def test_reading_a_calibration_imports_nothing_heavy():
    code = "import sys, calibration.files; print({'scipy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
