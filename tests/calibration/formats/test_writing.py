"""Exports, judged by projecting points with what other people's readers make of them."""

import ast
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import pykitti
import pytest
import yaml
from scipy.spatial.transform import Rotation

from calibration.calibration import Calibration, Mount
from calibration.cameras import Camera
from calibration.files import load_calibration
from calibration.geometry import transform_points
from calibration.rectification import Framing, rectification_of, rectified_pixels
from foundation.errors import InputError, Refusal
from rig.jobs.convert import convert_calibration
from tests.calibration.scenes import camera, opencv_pixels, pose, stereo_pair

POINTS = np.random.default_rng(0).uniform(
    [-0.9, -0.6, 2], [0.9, 0.6, 9], (50, 3)
)  # in the left camera's frame
ON_RIG = pose((5, -10, 20), (1, 2, 3))
MOUNTS = {
    "lidar": Mount("lidar", pose((80, 3, -90), (0.1, -0.4, 0)), 0.002),
    "imu": Mount("imu", pose((10, 95, 0), (0.3, 0.1, -1)), -0.004),
}
FISHEYE = {"model": "fisheye", "focal": 700, "distortion": (0.01, -0.002, 0, 0)}
RATIONAL = (-0.1, 0.02, 8e-4, -5e-4, 0.003, 0.1, -0.02, 0.001)
FORMATS = "kitti", "drivingstereo", "ros", "kalibr", "opencv", "mrcal"


def rig(**options):
    sensors = stereo_pair(**options) | MOUNTS
    return Calibration(
        {name: replace(each, T_rig_sensor=ON_RIG @ each.T_rig_sensor) for name, each in sensors.items()}
    )


def seen(calibration, name, frame="left"):
    return opencv_pixels(calibration.cameras[name], transform_points(calibration.T(name, frame), POINTS))


def projected(K, D, T_cam_left, model="opencv"):
    return opencv_pixels(
        Camera(model, (1, 1), np.reshape(K, (3, 3)), D, np.eye(4)),
        transform_points(np.array(T_cam_left), POINTS),
    )


def matrix_of(fx, fy, cx, cy):
    return [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize(
    "options", [{}, FISHEYE, {"distortion": RATIONAL}], ids=["plain", "fisheye", "rational"]
)
def test_there_and_back_within_the_stated_error(tmp_path, format_, options):
    truth = rig(**options)
    done = convert_calibration(truth, tmp_path / "étalonnage", format_, max_error_px=20)
    back = load_calibration(tmp_path / "étalonnage")
    assert back.evidence["imported"]["format"] == format_ and list(back.cameras) == ["left", "right"]
    for name, real in truth.cameras.items():
        stated = done.refits[name].max_px if name in done.refits else 1e-6
        assert np.linalg.norm(seen(back, name) - seen(truth, name), axis=1).max() <= stated
        pixels = np.mgrid[0:1279:90j, 0:799:90j].reshape(2, -1).T
        found = np.linalg.norm(
            opencv_pixels(back.cameras[name], real.unproject(pixels)) - pixels, axis=1
        ).max()
        assert found == pytest.approx(stated, rel=0.03, abs=1e-6)
    for name in MOUNTS:
        if name in back.sensors:
            assert back.T("right", name) == pytest.approx(truth.T("right", name), abs=1e-9)
        elif format_ != "ros":  # whose launch file is written, but not read
            assert any("position of" in note and name in note for note in done.notes)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_opencv_reads_and_reprojects_ours(tmp_path, suffix):
    truth = rig(distortion=(*RATIONAL, 1e-3, -2e-4, 5e-4, 1e-4))
    assert not convert_calibration(truth, tmp_path / f"c.{suffix}", "opencv").refits
    storage = cv2.FileStorage(str(tmp_path / f"c.{suffix}"), cv2.FILE_STORAGE_READ)
    M1, D1, M2, D2, R, T, R1, R2, P1, P2, Q = (
        storage.getNode(key).mat() for key in ["M1", "D1", "M2", "D2", "R", "T", "R1", "R2", "P1", "P2", "Q"]
    )
    assert projected(M2, D2, np.hstack([R, T])) == pytest.approx(seen(truth, "right"), abs=1e-8)
    left, right = (
        cv2.undistortPoints(seen(truth, name)[:, None], M, D, R=turn, P=P)[:, 0]
        for name, M, D, turn, P in (("left", M1, D1, R1, P1), ("right", M2, D2, R2, P2))
    )
    assert np.abs(left - right)[:, 1].max() < 0.01
    points = cv2.perspectiveTransform(np.column_stack([left, (left - right)[:, 0]])[None], Q)[0]
    assert points == pytest.approx(POINTS @ R1.T, abs=0.005)


@pytest.mark.parametrize("options", [{}, FISHEYE])
def test_pyyaml_reads_kalibrs_chain(tmp_path, options):
    truth = rig(**options)
    convert_calibration(truth, tmp_path / "camchain.yaml", "kalibr")
    second = yaml.safe_load((tmp_path / "camchain.yaml").read_text())["cam1"]
    model = {"radtan": "opencv", "equidistant": "fisheye"}[second["distortion_model"]]
    found = projected(
        matrix_of(*second["intrinsics"]), second["distortion_coeffs"], second["T_cn_cnm1"], model
    )
    assert found == pytest.approx(seen(truth, "right"), abs=1e-8)
    assert np.array(second["T_cam_imu"]) == pytest.approx(truth.T("right", "imu"))
    assert (second["timeshift_cam_imu"], second["cam_overlaps"]) == (0.004, [0])
    assert np.array(second["T_cam_lidar"]) == pytest.approx(truth.T("right", "lidar"))
    assert second["timeshift_cam_lidar"] == -0.002


def test_ros_gets_the_mounts_as_static_transforms(tmp_path):
    truth = rig().renamed({"lidar": "roof-lidar"})
    done = convert_calibration(truth, tmp_path / "out", "ros")
    assert "position" not in done.notes[-1] and "time offset of roof-lidar, imu" in done.notes[-1]
    nodes = ElementTree.parse(tmp_path / "out/transforms.launch").getroot()
    for node, name in zip(nodes, ("right", "roof-lidar", "imu"), strict=True):
        *numbers, parent, child = node.get("args").split()[1::2]
        assert (parent, child) == ("left", name.replace("-", "_"))
        shift, turn = np.split(np.array(numbers, float), [3])
        found = Rotation.from_quat(turn).apply(POINTS) + shift
        assert found == pytest.approx(transform_points(truth.T("left", name), POINTS), abs=1e-9)
    single = convert_calibration(truth, tmp_path / "ost.txt", "ros")
    assert "the position of roof-lidar, imu" in single.notes[-1]


@pytest.mark.parametrize(
    "right",
    [
        stereo_pair()["right"],
        camera(pose((1, 2, 1), (0.01, 0.2, 0))),
        camera(pose((1, 2, 1), (0.2, 0, 0)), (640, 480), 400),
    ],
    ids=["beside", "below", "smaller"],
)
def test_ros_projects_through_p_to_where_it_rectifies(tmp_path, right):
    truth = Calibration({"left": camera(), "right": right})
    convert_calibration(truth, tmp_path / "out", "ros")
    infos = {name: yaml.safe_load((tmp_path / f"out/{name}.yaml").read_text()) for name in truth.cameras}
    points_rect = POINTS @ np.reshape(infos["left"]["rectification_matrix"]["data"], (3, 3)).T
    for name, info in infos.items():
        K, D, R, P = (
            np.reshape(each["data"], (each["rows"], each["cols"]))
            for each in info.values()
            if isinstance(each, dict)
        )
        assert (info["image_width"], info["image_height"]) == truth.cameras[name].size_px
        expected = points_rect @ P[:, :3].T + P[:, 3]
        found = cv2.undistortPoints(seen(truth, name)[:, None], K, D, R=R, P=P)[:, 0]
        assert found == pytest.approx(expected[:, :2] / expected[:, 2:], abs=0.01)
    for path in ("out", "out/ost.txt"):
        assert load_calibration(tmp_path / path).T("left", "right") == pytest.approx(
            right.T_rig_sensor, abs=1e-9
        )


def test_pykitti_takes_a_scan_to_our_rectified_pixels(tmp_path):
    truth = rig()
    truth = replace(
        truth, rectifications=(rectification_of(truth, "left", "right", Framing(size_px=(1242, 375))),)
    )
    done = convert_calibration(truth, tmp_path / "day", "kitti")
    assert "time offset of lidar, imu" in done.notes[-1]
    (oxts := tmp_path / "day/day_drive_0001_sync/oxts").mkdir(parents=True)
    (oxts / "timestamps.txt").touch()
    theirs = pykitti.raw(str(tmp_path), "day", "0001").calib
    points_imu = transform_points(truth.T("imu", "left"), POINTS)
    for view, K, T in zip(
        truth.rectifications[0].views,
        (theirs.K_cam2, theirs.K_cam3),
        (theirs.T_cam2_imu, theirs.T_cam3_imu),
        strict=True,
    ):
        found = transform_points(T, points_imu) @ K.T
        assert found[:, :2] / found[:, 2:] == pytest.approx(
            rectified_pixels(truth, view, seen(truth, view.camera)), abs=1e-6
        )
    assert not load_calibration(tmp_path / "day").rectified


@pytest.mark.parametrize("format_", ["kitti", "drivingstereo", "ros", "opencv"])
def test_kitti_stays_rectified_in_the_formats_that_can_say_so(data, tmp_path, format_):
    truth = convert_calibration(
        data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync", tmp_path / "out", format_
    ).calibration
    back = load_calibration(tmp_path / "out")
    assert back.rectified and seen(back, "right") == pytest.approx(seen(truth, "right"), abs=1e-6)


def test_python_reads_mrcals_literal_of_an_upside_down_camera(tmp_path):
    truth = Calibration(
        {"left": camera(), "right": camera(pose((0, 0, 180), (0.2, 0, 0)), distortion=RATIONAL)}
    )
    convert_calibration(truth, tmp_path / "out", "mrcal")
    model = ast.literal_eval((tmp_path / "out/right.cameramodel").read_text())
    T = pose(np.degrees(model["extrinsics"][:3]), model["extrinsics"][3:])
    assert model["lensmodel"] == "LENSMODEL_OPENCV8"
    assert projected(matrix_of(*model["intrinsics"][:4]), model["intrinsics"][4:], T) == pytest.approx(
        seen(truth, "right"), abs=1e-8
    )


def test_skew_is_refitted_where_a_tool_would_ignore_it(tmp_path):
    skewed = replace(camera(), K=np.array([[900, 0.5, 640], [0, 900, 400], [0, 0, 1]]))
    refit = convert_calibration(Calibration({"eye": skewed}), tmp_path / "eye.yaml", "ros").refits["eye"]
    assert refit.was == "opencv4 with skew" and 0.05 < refit.max_px < 0.25 and not refit.camera.K[0, 1]


@pytest.mark.parametrize(
    ("calibration", "name", "format_", "error", "words"),
    [
        (
            rig(distortion=(-0.37, 0.4, 0, 0, -0.2)),
            "out",
            "kalibr",
            Refusal,
            r"opencv4 it is off by up to \d.*--max-error",
        ),
        (rig(**FISHEYE | {"focal": 400}), "out", "mrcal", Refusal, "reaches the whole"),
        (Calibration({"a": camera(), "b": camera()}), "out", "kalibr", Refusal, "no place of its own"),
        (Calibration({"../a": camera()}), "out", "mrcal", InputError, "cannot name a sensor"),
        (rig(), "out.yaml", "ros", InputError, "Name a folder"),
    ],
)
def test_what_a_format_cannot_hold_writes_nothing(tmp_path, calibration, name, format_, error, words):
    with pytest.raises(error, match=words):
        convert_calibration(calibration, tmp_path / name, format_)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize(
    "framing", [Framing(unbalanced=True), Framing(turn="never")], ids=["unbalanced", "columns"]
)
def test_an_unlike_vertical_pair_survives_every_format(tmp_path, format_, framing):
    truth = Calibration(
        {"left": camera(), "right": camera(pose((1, 2, 178), (0.01, 0.2, 0)), (640, 480), 400)}
    )
    stored = rectification_of(truth, "left", "right", framing)
    done = convert_calibration(replace(truth, rectifications=(stored,)), tmp_path / "out", format_)
    back = load_calibration(tmp_path / "out")
    assert back.cameras["right"].size_px == (640, 480)
    assert seen(back, "right") == pytest.approx(seen(truth, "right"), abs=1e-6)
    same = np.allclose(rectification_of(back, "left", "right").right.P, stored.right.P)
    assert same or any("stored rectification" in note for note in done.notes)
